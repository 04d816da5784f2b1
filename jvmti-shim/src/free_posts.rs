//! `ObjectFree`. A callback may wait for a raw monitor whose owner waits for a collection, so the
//! collector only gathers the tags, and another thread posts them.

use std::time::Duration;

use crate::delivery::Word;
use crate::environment::Environment;
use crate::host::Host;
use crate::{Event, Jvmti};

/// How long a flush waits for the callbacks under way, which may be waiting for its caller.
const FLUSH_GRACE: Duration = Duration::from_secs(1);

impl<H: Host> Environment<H> {
    pub(crate) fn hears_of_freeing(&self) -> bool {
        self.callback(Event::ObjectFree.number(), None).is_some()
    }

    /// Posts what has been gathered so far, before the event is turned off.
    pub(crate) fn flush_freed(&self) {
        if self.hears_of_freeing() {
            let await_others = || drop(self.jvmti().posting_freed.try_lock_for(FLUSH_GRACE));
            self.host().outside(await_others);
            self.tell_of_freed();
        }
    }

    fn tell_of_freed(&self) {
        let tags = self.tags.lock().take_freed();
        for tag in tags {
            // SAFETY: the event takes a tag.
            unsafe { self.tell(Event::ObjectFree, &[tag as Word]) };
        }
    }
}

impl<H: Host> Jvmti<H> {
    /// Finds the tagged objects that have been freed, and returns whether there are any to
    /// [post](Self::post_freed_objects). No collection may run meanwhile. It calls no agent.
    pub fn gather_freed_objects(&self) -> bool {
        let (Some(heap), mut any) = (self.host().heap(), false) else {
            return false;
        };
        for (_, environment) in &self.environments {
            any |= environment.hears_of_freeing() && environment.fresh_tags(heap).has_freed();
        }
        any
    }

    /// Posts `ObjectFree` for what has been gathered. Call it on a thread that no collection waits for
    /// meanwhile, such as one that the host does not know.
    pub fn post_freed_objects(&self) {
        let _posting = self.posting_freed.lock();
        for (_, environment) in &self.environments {
            environment.tell_of_freed();
        }
    }
}
