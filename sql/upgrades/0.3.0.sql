\again install.sql
