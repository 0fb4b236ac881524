//! The peer: the floor's two commands as a Rust program would write them, on the `redis` crate.

use redis::io::tcp::TcpSettings;
use redis::{Client, Connection, IntoConnectionInfo, cmd};
use uuid::Uuid;

use crate::Result;
use crate::usage::ensure;

/// One caller, with a connection of its own.
pub struct ByHand {
    connection: Connection,
    script: String,
    name: String,
}

impl ByHand {
    pub fn connect(url: &str, name: &str) -> Result<Self> {
        let server = url.into_connection_info()?.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let connection = Client::open(server)?.get_connection()?;
        Ok(Self { connection, script: std::env::var("FLOOR_SCRIPT")?, name: name.into() })
    }

    pub fn cycle(&mut self) -> Result<()> {
        let (Self { connection, script, name }, token) = (self, Uuid::new_v4().to_string());
        ensure(cmd("SET").arg(&*name).arg(&token).arg("NX").arg("PX").arg(30_000).query(connection)?)?;
        ensure(cmd("EVALSHA").arg(&*script).arg(1).arg(&*name).arg(&token).query(connection)?)
    }
}
