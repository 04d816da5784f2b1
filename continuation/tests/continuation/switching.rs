use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use pirn_continuation::Step::{Returned, Suspended};

use crate::continuation;

#[test]
fn values_of_every_size_cross_in_both_directions() {
    fn check<T: Clone + PartialEq + std::fmt::Debug + 'static>(first: T, second: T) {
        let mut echo = continuation(|suspender, input: T| suspender.suspend(input));
        assert_eq!(echo.resume(first.clone()), Suspended(first));
        assert_eq!(echo.resume(second.clone()), Returned(second));
        assert!(echo.is_finished());
    }
    check((), ());
    check((1_u8, 2_u16), (3, 4));
    check(Box::new(1), Box::new(2));
    check(u128::MAX, 1);
    check("a".to_owned(), "b".to_owned());
    check([1_u64; 300], [2; 300]);
}

#[test]
fn large_and_strictly_aligned_bodies_arrive_whole() {
    #[repr(align(256))]
    struct Aligned(u8);
    let (aligned, large) = (Aligned(7), [3_u8; 20_000]);
    let mut small = continuation::<(), (), _>(move |_, ()| {
        let whole = &aligned;
        (std::ptr::from_ref(whole).addr() % 256, whole.0)
    });
    assert_eq!(small.resume(()), Returned((0, 7)));
    let mut large =
        continuation::<(), (), _>(move |_, ()| large.iter().map(|&n| usize::from(n)).sum());
    assert_eq!(large.resume(()), Returned(60_000_usize));
}

#[test]
fn continuations_nest() {
    let mut outer = continuation(|outer, ()| {
        let mut inner = continuation(|inner, ()| (1..=3).for_each(|n| inner.suspend(n)));
        while let Suspended(n) = inner.resume(()) {
            outer.suspend(n * 10);
        }
    });
    let steps: Vec<_> = (0..4).map(|_| outer.resume(())).collect();
    assert_eq!(
        steps,
        [Suspended(10), Suspended(20), Suspended(30), Returned(())]
    );
}

#[test]
fn a_panic_goes_on_in_the_resumer() {
    let mut failing = continuation::<(), (), ()>(|_, ()| panic::resume_unwind(Box::new(42)));
    let payload = panic::catch_unwind(AssertUnwindSafe(|| failing.resume(()))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&42));
    assert!(failing.is_finished());
}

#[test]
fn resuming_after_the_end_panics_and_drops_the_input() {
    let input = Rc::new(());
    let mut ended = continuation::<Rc<()>, (), ()>(|_, _| {});
    ended.resume(input.clone());
    let payload = panic::catch_unwind(AssertUnwindSafe(|| ended.resume(input.clone())));
    assert!(
        payload
            .unwrap_err()
            .downcast_ref::<&str>()
            .unwrap()
            .contains("has ended")
    );
    assert_eq!(Rc::strong_count(&input), 1);
}
