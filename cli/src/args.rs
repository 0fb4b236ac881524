//! The arguments, and their help.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use humantime::parse_duration;
use onelock::{Client, ClientOptions, Error, LockOptions, Pem, Schedule, ScheduleOptions};

const EXAMPLES: &str = "\
Examples:
  export ONELOCK_URL=redis://localhost:6379
  onelock run backup -- ./backup.sh                      never two at a time
  onelock run --cron '0 3 * * *' report -- ./report.sh   once a night, on one of several servers
  onelock inspect report                                 who holds it, and how the last run went
  onelock list 'order:*' --json
  onelock revoke backup                                  stop the holder, then let the next one in";

const RUN_HELP: &str = "\
Examples:
  onelock run --wait 5m --max-hold 1h backup -- ./backup.sh
  0 3 * * *  onelock run --cron '0 3 * * *' report -- ./report.sh     (in each server's crontab)

The command sees ONELOCK_TOKEN, ONELOCK_FENCE and, with a schedule, ONELOCK_TICK.

Exit status: the command's own (128 + N after signal N), or
    0  the tick is not ours     69  Redis is unavailable    75  the lock is busy    126  cannot be run
    2  a wrong call             70  the lease was lost      77  Redis refused       127  not found";

/// Run commands under a distributed lock on Redis, and see or steer the locks.
#[derive(Parser)]
#[command(name = "onelock", bin_name = "onelock", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Args)]
#[command(next_help_heading = "Connection", next_display_order = 100)]
pub struct Connection {
    /// The Redis server, Sentinels or Cluster
    #[arg(long, global = true, env = "ONELOCK_URL", hide_env_values = true)]
    url: Option<String>,
    /// Text put before every key and channel
    #[arg(long, global = true, env = "ONELOCK_PREFIX", hide_env_values = true)]
    prefix: Option<String>,
    /// How long Redis may stay silent [default: 5s]
    #[arg(long, global = true, env = "ONELOCK_TIMEOUT", value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// The Redis user; its password is read from ONELOCK_PASSWORD
    #[arg(long, global = true, env = "ONELOCK_USERNAME")]
    username: Option<String>,
    /// The Sentinel user; its password is read from ONELOCK_SENTINEL_PASSWORD
    #[arg(long, global = true, env = "ONELOCK_SENTINEL_USERNAME", value_name = "USERNAME")]
    sentinel_username: Option<String>,
    /// The certificate authorities to trust [default: the system's]
    #[arg(long, global = true, env = "ONELOCK_TLS_CA", value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// A client certificate
    #[arg(long, global = true, env = "ONELOCK_TLS_CERT", value_name = "PEM")]
    tls_cert: Option<PathBuf>,
    /// The client certificate's private key
    #[arg(long, global = true, env = "ONELOCK_TLS_KEY", value_name = "PEM")]
    tls_key: Option<PathBuf>,
    /// How many replicas must have a grant [default: automatic]
    #[arg(long, global = true, env = "ONELOCK_REPLICAS", value_name = "N")]
    replicas: Option<u32>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a command while holding a lock, and stop it if the lock is lost
    #[command(after_help = RUN_HELP)]
    Run(Box<Run>),
    #[command(flatten)]
    Operation(Operation),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(onelock completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Operation {
    /// Show a lock's holder, time left, waiters and last run
    #[command(after_help = "Example:\n  onelock inspect report --json")]
    Inspect {
        /// The lock's name
        name: String,
        #[command(flatten)]
        format: Format,
    },
    /// List the locks that are held
    #[command(after_help = "Example:\n  onelock list 'order:*'")]
    List {
        /// `*` stands for any text and `\*` for a star; every other character is itself
        #[arg(default_value = "*")]
        pattern: String,
        /// Include all strings that have an expiry, which is how other libraries' locks look
        #[arg(long)]
        foreign: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Release a lock by its token; exits with 1 if the token does not hold it
    #[command(after_help = "Example:\n  onelock release backup --token \"$ONELOCK_TOKEN\"")]
    Release {
        /// The lock's name
        name: String,
        /// The holder's token, as `inspect` shows it
        #[arg(long, allow_hyphen_values = true)]
        token: String,
        #[command(flatten)]
        format: Format,
    },
    /// Take a lock from its holder, who is told before the next one gets it; exits with 1 if it was free
    #[command(after_help = "Example:\n  onelock revoke backup")]
    Revoke {
        /// The lock's name
        name: String,
        /// Free it at once; the next holder may then overlap with this one
        #[arg(long)]
        now: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Check that Redis is set up to keep locks; exits with 1 if it finds a problem
    #[command(after_help = "Example:\n  onelock doctor --prefix shop:")]
    Doctor {
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Run {
    /// The lock's name
    pub name: String,
    /// The program and its arguments; no shell is involved
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
    /// How long to wait for the lock, or `forever`
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_wait)]
    wait: Duration,
    /// How long a crashed holder blocks the others [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    ttl: Option<Duration>,
    /// Stop the command this long after the grant
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_hold: Option<Duration>,
    /// Keep the lock at least this long, even if the command ends sooner
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    min_hold: Option<Duration>,
    /// The lock's value, in place of a generated one
    #[arg(long)]
    token: Option<String>,
    /// Run at most once for each tick of this cron line: the one that starts onelock
    #[arg(long, value_name = "EXPR", conflicts_with = "every")]
    cron: Option<String>,
    /// Run at most once for each period
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    every: Option<Duration>,
    /// The IANA time zone of --cron [default: this machine's]
    #[arg(long, requires = "cron")]
    zone: Option<String>,
    /// Skip a tick of --cron that is older than this [default: 5m]
    #[arg(long, value_name = "DURATION", requires = "cron", value_parser = parse_duration)]
    max_late: Option<Duration>,
    /// The time between TERM and KILL when the lease is lost
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    pub grace: Duration,
    /// Report grants, releases and skipped ticks, as well as warnings
    #[arg(long, short)]
    pub verbose: bool,
}

fn parse_wait(text: &str) -> Result<Duration, humantime::DurationError> {
    if text == "forever" { Ok(onelock::FOREVER) } else { parse_duration(text) }
}

impl Connection {
    pub fn client(&self) -> onelock::Result<Client> {
        // No default: servers that each fell back to their own localhost would all get the lock.
        let url = self.url.as_deref().ok_or_else(|| Error::invalid("say where Redis is, with --url or ONELOCK_URL"))?;
        let mut options = ClientOptions::new();
        options.prefix = self.prefix.clone();
        options.timeout = self.timeout;
        options.username = self.username.clone();
        options.sentinel_username = self.sentinel_username.clone();
        // These have no flags, because every user of the machine can read a command line.
        options.password = std::env::var("ONELOCK_PASSWORD").ok();
        options.sentinel_password = std::env::var("ONELOCK_SENTINEL_PASSWORD").ok();
        options.tls_ca = self.tls_ca.clone().map(Pem::File);
        options.tls_cert = self.tls_cert.clone().map(Pem::File);
        options.tls_key = self.tls_key.clone().map(Pem::File);
        options.replicas = self.replicas;
        Client::with_options(url, options)
    }
}

impl Run {
    pub fn lock_options(&self) -> LockOptions {
        let mut options = LockOptions::new().wait(self.wait);
        options.ttl = self.ttl;
        options.max_hold = self.max_hold;
        options.min_hold = self.min_hold;
        options.token = self.token.clone();
        options
    }

    pub fn schedule(&self) -> onelock::Result<Option<Schedule>> {
        if self.cron.is_none() && self.every.is_none() {
            return Ok(None);
        }
        let mut options = ScheduleOptions::new();
        options.cron = self.cron.clone();
        options.every = self.every;
        options.zone = self.zone.clone();
        options.max_late = self.max_late;
        Schedule::new(options).map(Some)
    }
}
