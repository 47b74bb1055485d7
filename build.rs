//! `cargo pgrx` takes the install script from the library, so this puts it there. The Makefile
//! ships the script as a file, and leaves it out so that a change of SQL compiles nothing.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let mut code = String::new();
    println!("cargo::rerun-if-changed=build.rs");
    if !cfg!(feature = "without-script") {
        println!("cargo::rerun-if-changed=sql");
        let joined = Command::new("scripts/join-sql").arg("install").output()?;
        if !joined.status.success() {
            return Err(String::from_utf8(joined.stderr)?.into());
        }
        let script = String::from_utf8(joined.stdout)?;
        code = format!("pgrx::extension_sql!({script:?}, name = \"install\");");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("install_script.rs"), code)?)
}
