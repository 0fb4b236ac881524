//! The levels of reentrant locks, as the bindings keep them.

use onelock::ErrorKind::Lost;
use onelock::host::Reentry;
use onelock_tests::Site;
use onelock_tests::brief::*;

#[test]
fn re_entering_a_lost_lease_is_lost_and_adds_no_level() {
    let site = Site::start();
    let (locks, levels) = (site.client(), Reentry::default());
    for (name, options) in [("deleted", ttl(3000)), ("expired", unrenewed(2000))] {
        let lease = locks.acquire(name, &options).unwrap();
        levels.enter(1, lease.handle(), "kept");
        assert_eq!(levels.reenter(name, 1).unwrap(), Some("kept"));
        site.delete("deleted");
        let reason = loss_of(&lease);

        assert_eq!(fails(Lost, levels.reenter(name, 1)).reason(), Some(reason));
        assert_eq!([(); 2].map(|()| levels.leave(name, 1).unwrap()), [None, Some("kept")]);
        assert_eq!(levels.reenter(name, 1).unwrap(), None);
    }
}
