use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// A child process that is killed when this is dropped, or when its parent dies in any way.
#[derive(Debug)]
pub struct Process {
    child: Child,
    _watchdog: Watchdog,
}

impl Process {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let child = command.spawn()?;
        let watchdog = Watchdog::start(Command::new("kill").arg("-9").arg(child.id().to_string()));
        Ok(Self { child, _watchdog: watchdog })
    }

    /// The child itself, for its pipes and exit status.
    pub fn child(&mut self) -> &mut Child {
        &mut self.child
    }

    /// The process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Stops the process where it is. Its sockets stay open.
    pub fn freeze(&mut self) {
        self.signal(libc::SIGSTOP);
    }

    /// Lets a frozen process go on.
    pub fn thaw(&mut self) {
        self.signal(libc::SIGCONT);
    }

    fn signal(&mut self, signal: libc::c_int) {
        if matches!(self.child.try_wait(), Ok(None)) {
            // SAFETY: kill takes no pointers, and the id is still our child's because it has not been reaped.
            unsafe { libc::kill(self.child.id() as libc::pid_t, signal) };
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        end(&mut self.child);
    }
}

/// A shell that runs a command once our end of its input closes, which happens even on `kill -9`. Dropping disarms it.
#[derive(Debug)]
pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub(crate) fn removing(folder: &Path) -> Self {
        Self::start(Command::new("rm").arg("-rf").arg(folder))
    }

    fn start(action: &Command) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"read -r line; "$@""#, "watchdog"]).arg(action.get_program()).args(action.get_args());
        // A group of its own keeps Ctrl-C from ending it first.
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Self(shell.spawn().expect("sh should start"))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        end(&mut self.0);
    }
}

fn end(child: &mut Child) {
    // Either call fails only if the child has already gone.
    let _ = child.kill();
    let _ = child.wait();
}
