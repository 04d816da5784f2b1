//! The `select!` macro, over [`Select`](super::Select).

/// Does the first of several channel operations that can be done.
///
/// | Arm | Runs |
/// |---|---|
/// | `recv(receiver) -> result => ...` | with what `recv` would return |
/// | `send(sender, message) -> result => ...` | with what `send` would return; `message` is evaluated only then |
/// | `default => ...` | if no operation is ready |
/// | `default(timeout) => ...` | if none becomes ready in time |
///
/// ```
/// use pirn::channel::{bounded, select};
/// use std::time::Duration;
///
/// let ((_words, words), (numbers, _numbers)) = (bounded::<String>(1), bounded(1));
/// let done = select! {
///     recv(words) -> word => word.unwrap(),
///     send(numbers, 7) -> sent => format!("{sent:?}"),
///     default(Duration::from_secs(1)) => "nothing".to_owned(),
/// };
/// assert_eq!(done, "Ok(())");
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    // The state is the `Select`, the arms so far, the default, and then what is left to parse.
    (@parse $select:ident $arms:tt $default:tt , $($rest:tt)*) => {
        $crate::__select!(@parse $select $arms $default $($rest)*)
    };
    (@parse $select:ident $arms:tt $default:tt
        $kind:ident $(($($arguments:tt)*))? $(-> $result:pat)? => $body:block $($rest:tt)*) => {
        $crate::__select!(@arm $select $arms $default $kind ($($($arguments)*)?) ($($result)?) ($body) $($rest)*)
    };
    (@parse $select:ident $arms:tt $default:tt
        $kind:ident $(($($arguments:tt)*))? $(-> $result:pat)? => $body:expr $(, $($rest:tt)*)?) => {
        $crate::__select!(@arm $select $arms $default $kind ($($($arguments)*)?) ($($result)?) ($body) $($($rest)*)?)
    };
    (@parse $select:ident $arms:tt ()) => {{
        let operation = { $select }.select();
        $crate::__select!(@complete operation $arms)
    }};
    (@parse $select:ident $arms:tt ($method:ident $arguments:tt $body:expr)) => {{
        let chosen = { $select }.$method $arguments;
        // Each branch moves all of `chosen`. A match would not, and would keep the ends borrowed.
        if chosen.is_ok() {
            let operation = ::core::result::Result::unwrap(chosen);
            $crate::__select!(@complete operation $arms)
        } else {
            ::core::mem::drop(chosen);
            $body
        }
    }};

    (@arm $select:ident ($($arms:tt)*) $default:tt recv ($receiver:expr $(,)?) ($result:pat) ($body:expr) $($rest:tt)*) => {{
        let end: &$crate::channel::Receiver<_> = &$receiver;
        let index = $select.recv(end);
        $crate::__select!(@parse $select ($($arms)* (index recv (end) ($result) $body)) $default $($rest)*)
    }};
    (@arm $select:ident ($($arms:tt)*) $default:tt
        send ($sender:expr, $message:expr $(,)?) ($result:pat) ($body:expr) $($rest:tt)*) => {{
        let end: &$crate::channel::Sender<_> = &$sender;
        let index = $select.send(end);
        $crate::__select!(@parse $select ($($arms)* (index send (end, $message) ($result) $body)) $default $($rest)*)
    }};
    (@arm $select:ident $arms:tt () default () () ($body:expr) $($rest:tt)*) => {
        $crate::__select!(@parse $select $arms (try_select () $body) $($rest)*)
    };
    (@arm $select:ident $arms:tt () default ($timeout:expr) () ($body:expr) $($rest:tt)*) => {
        $crate::__select!(@parse $select $arms (select_timeout ($timeout) $body) $($rest)*)
    };

    (@complete $operation:ident ($(($index:ident $method:ident $arguments:tt ($result:pat) $body:expr))*)) => {
        $(if $operation.index() == $index {
            let $result = $operation.$method $arguments;
            $body
        } else)* {
            ::core::mem::drop($operation);
            ::core::unreachable!("every operation has an arm")
        }
    };
    (@ $($unparsed:tt)*) => {
        ::core::compile_error!(
            "select! takes `recv(r) -> x => ...`, `send(s, m) -> x => ...` and at most one `default => ...` \
             or `default(timeout) => ...`, separated by commas"
        )
    };
    ($($arms:tt)+) => {{
        let mut select = $crate::channel::Select::new();
        $crate::__select!(@parse select () () $($arms)+)
    }};
}
