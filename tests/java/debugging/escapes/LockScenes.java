import java.lang.reflect.Method;

/** Scenes in which a debugger meets locks that may have been removed. See {@link LockScripts}. */
class LockScenes {
    static class Lock {
        int uses;

        synchronized void calledLocked() {
            uses++;
        }

        synchronized void calledLockedPause() {
            Stage.pause();
            uses++;
        }
    }

    /** Biases are revoked by class, so these two scenes have their own. */
    static final class Rebiased extends Lock {}

    static final class Revoked extends Lock {}

    static final Method WITH_OWN_LOCK;

    static {
        try {
            WITH_OWN_LOCK = LockScenes.class.getDeclaredMethod("calledWithOwnLock");
        } catch (NoSuchMethodException absent) {
            throw new AssertionError(absent);
        }
    }

    static long held() {
        Lock lock = new Lock();
        synchronized (lock) {
            Stage.pause();
            return ++lock.uses;
        }
    }

    static long heldInsideAnEscapedLock() {
        Lock outer = new Lock(), lock = new Lock();
        Stage.escaped = outer;
        synchronized (outer) {
            synchronized (lock) {
                Stage.pause();
                return ++lock.uses;
            }
        }
    }

    static long heldTwice() {
        Lock lock = new Lock();
        synchronized (lock) {
            inlinedLockedPause(lock);
            return ++lock.uses;
        }
    }

    static void inlinedLockedPause(Object same) {
        synchronized (same) {
            Stage.pause();
        }
    }

    static long nestedOnAnInflatedLock() {
        Object shared = Stage.INFLATED;
        synchronized (shared) {
            inlinedLockedPause(shared);
        }
        return 1;
    }

    static long nestedOnAnInflatedLockBesideAnObject() {
        Lock unlocked = new Lock();
        Object shared = Stage.INFLATED;
        synchronized (shared) {
            inlinedLockedPause(shared);
        }
        return ++unlocked.uses;
    }

    static long heldByACalleeToo() {
        Lock passed = new Lock();
        synchronized (passed) {
            passed.calledLockedPause();
        }
        return passed.uses;
    }

    static long heldByACalleeTooAroundAnother() {
        Lock passed = new Lock(), lock = new Lock();
        synchronized (passed) {
            synchronized (lock) {
                passed.calledLockedPause();
            }
        }
        return passed.uses + ++lock.uses;
    }

    static long heldThroughABulkRebias() {
        Lock passed = new Rebiased(), lock = new Rebiased();
        synchronized (passed) {
            passed.calledLocked();
            synchronized (lock) {
                inlinedLockedPause(passed);
            }
        }
        return passed.uses + ++lock.uses;
    }

    static long heldThroughABulkRevocation() {
        Lock passed = new Revoked(), lock = new Revoked();
        synchronized (passed) {
            passed.calledLocked();
            synchronized (lock) {
                inlinedLockedPause(passed);
            }
        }
        return passed.uses + ++lock.uses;
    }

    static long amongTheOwnedMonitors() {
        Lock lock = new Lock();
        synchronized (lock) {
            Stage.spin();
            return ++lock.uses;
        }
    }

    static long countedTwice() {
        Lock lock = new Lock();
        synchronized (lock) {
            inlinedLockedSpin(lock);
            return ++lock.uses;
        }
    }

    static void inlinedLockedSpin(Object same) {
        synchronized (same) {
            Stage.spin();
        }
    }

    static long nestedOnTheAwaitedLock() throws InterruptedException {
        Lock lock = new Lock(), awaited = new Lock();
        synchronized (lock) {
            synchronized (awaited) {
                inlinedLockedWait(awaited);
                Stage.pause();
                return ++lock.uses + ++awaited.uses;
            }
        }
    }

    static void inlinedLockedWait(Object same) throws InterruptedException {
        synchronized (same) {
            Stage.await(same);
        }
    }

    static long takenLater() {
        Lock lock = new Lock();
        Stage.pause();
        synchronized (lock) {
            Stage.spin();
            return ++lock.uses;
        }
    }

    static long takenLaterAndReadInAnInlinedFrame() {
        Lock lock = new Lock();
        inlinedPause(lock);
        synchronized (lock) {
            Stage.spin();
            return ++lock.uses;
        }
    }

    static void inlinedPause(Lock same) {
        Stage.pause();
    }

    static long takenLaterAndReadInACallee() {
        Lock passed = new Lock();
        calledPause(passed);
        synchronized (passed) {
            Stage.spin();
            return ++passed.uses;
        }
    }

    static void calledPause(Lock same) {
        Stage.pause();
    }

    static long takenLaterWhileACalleesObjectIsRead() {
        Lock passed = new Lock(), lock = new Lock();
        passed.calledLocked();
        calledWithOwnLock();
        synchronized (passed) {
            synchronized (lock) {
                return ++passed.uses + ++lock.uses;
            }
        }
    }

    static void calledWithOwnLock() {
        Lock own = new Lock();
        Stage.pause();
    }

    static long takenLaterWhileAnObjectBeyondANativeFrameIsRead() throws ReflectiveOperationException {
        Lock passed = new Lock(), lock = new Lock();
        calledReflectively(passed);
        synchronized (passed) {
            synchronized (lock) {
                return ++passed.uses + ++lock.uses;
            }
        }
    }

    static void calledReflectively(Lock same) throws ReflectiveOperationException {
        Stage.callFromNativeFrame(WITH_OWN_LOCK);
    }
}
