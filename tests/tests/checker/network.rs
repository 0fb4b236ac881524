//! The faulty network in front of one server.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use onelock_tests::proxy::{Fault, Gate, Message, Proxy};
use onelock_tests::{Site, eventually};

pub struct Network {
    pub proxy: Proxy,
    weather: Arc<Mutex<Weather>>,
}

struct Weather {
    random: Rng,
    beat: Duration,
    /// The share of messages that come to harm.
    harshness: f64,
    /// Until then no acquire gets through.
    blackout: Instant,
    faults: usize,
    /// Requests for a lock that are kept until the run is over, each with the marker that should refuse it.
    stragglers: Vec<(Gate, String)>,
}

impl Network {
    pub fn start(port: u16, beat: Duration, mut random: Rng) -> Self {
        let (proxy, blackout) = (Proxy::start(port), Instant::now());
        let harshness = [0.02, 0.1, 0.25][random.usize(..3)];
        let weather =
            Arc::new(Mutex::new(Weather { random, beat, harshness, blackout, faults: 0, stragglers: vec![] }));
        let deciding = weather.clone();
        proxy.set_rule(move |message| {
            let mut weather = deciding.lock().unwrap();
            let fault = weather.decide(message);
            weather.faults += usize::from(!matches!(fault, Fault::Pass));
            fault
        });
        Self { proxy, weather }
    }

    pub fn faults(&self) -> usize {
        self.weather.lock().unwrap().faults
    }

    pub fn deliver_stragglers(&self, site: &Site) {
        for (gate, marker) in std::mem::take(&mut self.weather.lock().unwrap().stragglers) {
            eventually("an unanswered request has its marker", || site.deployment.query(&["EXISTS", &marker]));
            gate.deliver();
        }
    }
}

impl Weather {
    fn decide(&mut self, message: &Message) -> Fault {
        if message.what == "acquire" && Instant::now() < self.blackout {
            return Fault::Drop;
        }
        // Notices are few, and what can go wrong with them takes the most to show.
        if self.random.f64() >= if message.what == "notice" { 0.3 } else { self.harshness } {
            return Fault::Pass;
        }
        // Mostly short, so that a run gets much done; now and then longer than a lease.
        let scale = if self.random.u8(..4) == 0 { self.beat * 2 } else { self.beat / 3 };
        let delay = scale.mul_f64(self.random.f64());
        if message.what == "notice" {
            return self.harm_notice(delay);
        }
        match self.random.u8(..20) {
            0..2 => Fault::Drop,
            2..4 => Fault::DropReply,
            4 => Fault::Stall,
            5 => Fault::StallReply,
            6..8 => Fault::Delay(delay),
            8..11 => Fault::DelayReply(delay),
            11 => Fault::Error("LOADING Redis is loading the dataset in memory".into()),
            12..14 => Fault::Repeat,
            14..16 if ["acquire", "claim"].contains(&&*message.what) => {
                let marker =
                    message.keys().iter().map(|key| String::from_utf8_lossy(key)).find(|key| key.contains(":gone:"));
                let gate = Gate::new();
                self.stragglers.push((gate.clone(), marker.expect("the script declares its marker").into()));
                Fault::Hold(gate)
            }
            _ => Fault::Late(delay),
        }
    }

    fn harm_notice(&mut self, delay: Duration) -> Fault {
        match self.random.u8(..8) {
            0 => Fault::Drop,
            1 => Fault::DropReply,
            2 => Fault::Repeat,
            3 | 4 => Fault::DelayReply(delay),
            // The waiter cannot take up its hand-over in time, and gets the notice only once it has queued again.
            _ => {
                self.blackout = Instant::now() + self.beat;
                Fault::DelayReply(self.beat * 3 / 2 + delay)
            }
        }
    }
}
