use crate::support::{Etcd, Machine, Network, Run, START_MS, narrow, pooled};
use proptest::prelude::*;
use snowflake_id_core::Error;
use snowflake_id_core::lease::problem::Problem;
use snowflake_id_core::lease::{Keeper, Record, parse_hosts, parse_node_path};
use snowflake_id_core::settings::Settings;
use snowflake_id_core::time::YEAR_MS;
use std::rc::Rc;

/// A server that has lost its disk too, so that only the lease keeps its IDs apart.
struct Server {
    machine: &'static Machine,
    run: &'static Run,
    keeper: Keeper<'static, Machine>,
}

impl Server {
    fn start(token: u128, clock_offset_ms: i64) -> Self {
        let machine: &Rc<Machine> = Box::leak(Box::new(Machine::new()));
        machine.step_clock(clock_offset_ms);
        let run = Box::leak(Box::new(Run::start(machine, token)));
        Self { machine, run, keeper: Keeper::start(&run.shared, machine, format!("host{token}")) }
    }

    fn shard_after_step(&mut self, etcd: &mut Etcd, settings: &Settings) -> Result<u32, Problem> {
        self.keeper.retry_now();
        self.keeper.step(etcd, settings);
        let (grant, problem) = self.run.shared.lease.grant_and_problem();
        grant.map(|it| it.shard).ok_or_else(|| problem.unwrap())
    }
}

#[derive(Clone, Debug)]
enum Event {
    Issue(usize),
    Step(Network),
    Pass(i64),
    StepClock(i64),
    Release(Network),
    Replace(i64),
}

fn any_event() -> impl Strategy<Value = Event> {
    let network = || {
        prop::sample::select(vec![Network::Up, Network::Up, Network::Down, Network::LosesAnswers])
    };
    prop_oneof![
        8 => (1..40usize).prop_map(Event::Issue),
        8 => network().prop_map(Event::Step),
        3 => (0..4000i64).prop_map(Event::Pass),
        2 => (-5000..5000i64).prop_map(Event::StepClock),
        2 => network().prop_map(Event::Release),
        1 => (-5000..5000i64).prop_map(Event::Replace),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    /// Each server's time passes on its own, which covers any pause.
    #[test]
    fn each_holder_of_a_shard_issues_after_the_last(events in prop::collection::vec((0..3usize, any_event()), 1..80)) {
        let (settings, layout, mut etcd) = (pooled("0-1"), narrow(10), Etcd::default());
        let mut servers = [0, 1, 2].map(|token| Server::start(token, 0));
        // For each server, when it came by its grant; and for each ID, its shard, that moment and its time.
        let (mut granted_at, mut issued) = ([0; 3], Vec::new());
        for (moment, (index, event)) in (3..).zip(events) {
            let server = &mut servers[index];
            let tenure = |server: &Server| server.run.shared.lease.grant().map(|it| (it.shard, it.floor_ms));
            let before = tenure(server);
            match event {
                Event::Issue(count) => for _ in 0..count {
                    let fields = match server.run.backend(0, &settings).next(layout.into(), None) {
                        Err(Error::NoLease(_)) => break,
                        outcome => layout.decode(outcome.unwrap()).unwrap(),
                    };
                    issued.push((fields.shard, granted_at[index], fields.time_ms));
                },
                Event::Step(network) => {
                    etcd.network = network;
                    server.keeper.step(&mut etcd, &settings);
                }
                Event::Pass(ms) => server.machine.pass(ms),
                Event::StepClock(ms) => server.machine.step_clock(ms),
                Event::Release(network) => {
                    etcd.network = network;
                    server.keeper.release(&mut etcd);
                }
                Event::Replace(offset_ms) => *server = Server::start(moment, offset_ms),
            }
            if tenure(server) != before {
                granted_at[index] = moment;
            }
        }
        issued.sort();
        for pair in issued.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1) {
            prop_assert!(pair[0].2 < pair[1].2, "{pair:?}");
        }
    }
}

fn released_at(ceiling_ms: i64) -> Vec<u8> {
    Record {
        format: 1,
        holder: None,
        host: "old".into(),
        floor_ms: 0,
        ceiling_ms,
        ttl_ms: 1,
        beat: 0,
    }
    .to_bytes()
}

#[test]
fn a_pool_gives_the_longest_rested_shard_and_skips_bad_ones() {
    let ceilings = [START_MS - 1, START_MS + YEAR_MS, START_MS - 9];
    let mut etcd =
        Etcd { records: (0..).zip(ceilings.map(released_at)).collect(), ..Etcd::default() };
    etcd.records.insert(3, b"garbage".into());
    let taken = [0, 1, 2, 3]
        .map(|token| Server::start(token, 0).shard_after_step(&mut etcd, &pooled("0-4")));
    let busy = Problem::PoolBusy { shard: 0, at_ms: START_MS + 3000, is_held: true };
    assert_eq!(taken, [Ok(4), Ok(2), Ok(0), Err(busy)]);
}

#[test]
fn a_holder_whose_time_stands_still_is_not_taken_for_dead() {
    let (pinned, mut etcd) = (Settings { shard_id: Some(7), ..pooled("0") }, Etcd::default());
    let (mut holder, mut rival) = (Server::start(1, 0), Server::start(2, -60_000));
    assert_eq!(holder.shard_after_step(&mut etcd, &pinned), Ok(7));
    holder.machine.step_clock(-60_000);
    for _ in 0..10 {
        [holder.machine, rival.machine].iter().for_each(|machine| machine.pass(1000));
        assert_eq!(holder.shard_after_step(&mut etcd, &pinned), Ok(7));
        assert_eq!(
            rival.shard_after_step(&mut etcd, &pinned),
            Err(Problem::Held { shard: 7, host: "host1".into() })
        );
    }
    rival.machine.pass(pinned.lease_ttl_ms);
    assert_eq!(rival.shard_after_step(&mut etcd, &pinned), Ok(7));
}

#[test]
fn a_release_never_lowers_the_ceiling_that_it_found() {
    let mut etcd =
        Etcd { records: [(0, released_at(START_MS + 60_000))].into(), ..Etcd::default() };
    let mut server = Server::start(1, 0);
    assert_eq!(server.shard_after_step(&mut etcd, &pooled("0")), Ok(0));
    server.keeper.release(&mut etcd);
    assert_eq!(Record::parse(&etcd.records[&0]).unwrap().ceiling_ms, START_MS + 60_000);
}

#[test]
fn neither_a_refused_jump_nor_a_reset_changes_what_a_ceiling_covers() {
    let (settings, mut etcd, mut server) = (pooled("0"), Etcd::default(), Server::start(1, 0));
    let generator = server.run.backend(0, &settings);
    server.shard_after_step(&mut etcd, &settings).unwrap();
    generator.next(narrow(1).into(), None).unwrap();

    server.machine.step_clock(YEAR_MS);
    server.machine.pass(2000);
    server.shard_after_step(&mut etcd, &settings).unwrap();
    assert_eq!(
        Record::parse(&etcd.records[&0]).unwrap().ceiling_ms,
        START_MS + settings.lease_ttl_ms
    );

    server.machine.step_clock(-YEAR_MS - 60_000);
    generator.reset_clock().unwrap();
    server.keeper.release(&mut etcd);
    assert_eq!(Record::parse(&etcd.records[&0]).unwrap().ceiling_ms, START_MS + 1);
}

#[test]
fn two_thirds_of_a_lease_are_always_left() {
    let (settings, mut etcd, mut server) = (pooled("0"), Etcd::default(), Server::start(1, 0));
    for elapsed_ms in (0..10_000).step_by(100) {
        server.shard_after_step(&mut etcd, &settings).unwrap();
        let left_ms = server.run.shared.lease.grant().unwrap().ceiling_ms - START_MS - elapsed_ms;
        assert!(3 * left_ms >= 2 * settings.lease_ttl_ms, "{left_ms} ms left");
        server.machine.pass(100);
    }
}

#[test]
fn a_shard_rests_from_its_release_but_not_for_its_own_run_or_a_pinned_server() {
    let (settings, mut etcd) = (Settings { lease_rest_ms: 10_000, ..pooled("0") }, Etcd::default());
    let (mut first, mut second) = (Server::start(1, 0), Server::start(2, 0));
    for _ in 0..2 {
        assert_eq!(first.shard_after_step(&mut etcd, &settings), Ok(0));
        [first.machine, second.machine].iter().for_each(|machine| machine.pass(500));
        first.keeper.release(&mut etcd);
    }
    let resting = Err(Problem::PoolBusy { shard: 0, at_ms: START_MS + 11_000, is_held: false });
    assert_eq!(second.shard_after_step(&mut etcd, &settings), resting);
    second.machine.pass(9999);
    assert_eq!(second.shard_after_step(&mut etcd, &settings), resting);
    second.machine.pass(1);
    assert_eq!(second.shard_after_step(&mut etcd, &settings), Ok(0));
    second.keeper.release(&mut etcd);

    // It is no longer the first server's own.
    assert!(first.shard_after_step(&mut etcd, &settings).is_err());
    let pinned = Settings { shard_id: Some(0), ..settings };
    assert_eq!(Server::start(3, 0).shard_after_step(&mut etcd, &pinned), Ok(0));
}

#[test]
fn the_shard_of_a_dead_holder_rests_also_for_a_server_with_a_slow_clock() {
    let (settings, mut etcd) = (Settings { lease_rest_ms: 10_000, ..pooled("0") }, Etcd::default());
    Server::start(1, 0).shard_after_step(&mut etcd, &settings).unwrap();
    let mut slow = Server::start(2, -60_000);
    for (pass_ms, is_free) in [(0, false), (12_999, false), (1, true)] {
        slow.machine.pass(pass_ms);
        assert_eq!(slow.shard_after_step(&mut etcd, &settings).is_ok(), is_free);
    }
}

#[test]
fn hosts_and_paths_as_people_type_them() {
    assert_eq!(parse_hosts(" ZK1:2181,\r\n[::1]:2 , zk3").unwrap(), ["zk1:2181", "[::1]:2", "zk3"]);
    for bad in ["a,,b", "a:x", "a:99999", "a:1/chroot", "tcp://a", "a b", "user:secret@a"] {
        assert!(!parse_hosts(bad).unwrap_err().contains("secret"), "{bad}");
    }
    assert_eq!(parse_node_path(" /Service/ids/ ").unwrap(), "/Service/ids");
    for bad in ["", "/", "ids", "/a//b", "/a/..", "/a\u{1}"] {
        assert!(parse_node_path(bad).is_err(), "{bad}");
    }
}
