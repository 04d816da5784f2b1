//! Where `assert` statements are checked.

use std::iter::successors;

/// What `-ea`, `-da`, `-esa` and `-dsa` said. Names are dotted, and in command-line order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assertions {
    /// From `-ea:NAME` and `-da:NAME`.
    pub classes: Vec<(String, bool)>,
    /// From `-ea:NAME...` and `-da:NAME...`. The unnamed package's name is empty.
    pub packages: Vec<(String, bool)>,
    /// For the other classes that have a class loader.
    pub user_default: bool,
    /// For the boot loader's other classes.
    pub system_default: bool,
}

impl Assertions {
    /// Whether the class with this dotted name checks its assertions. The most specific flag
    /// decides, and of equal ones the last.
    pub fn is_enabled(&self, class: &str, is_system: bool) -> bool {
        fn last(flags: &[(String, bool)], wanted: &str) -> Option<bool> {
            Some(flags.iter().rfind(|(name, _)| name == wanted)?.1)
        }
        fn parent(name: &str) -> Option<&str> {
            Some(name.rsplit_once('.')?.0)
        }
        // The unnamed package encloses no other.
        let mut packages = successors(parent(class).or(Some("")), |package| parent(package));
        last(&self.classes, class)
            .or_else(|| packages.find_map(|package| last(&self.packages, package)))
            .unwrap_or(if is_system {
                self.system_default
            } else {
                self.user_default
            })
    }

    /// Records a flag, given what follows its colon.
    pub(crate) fn set(&mut self, scope: &str, enabled: bool) {
        match scope.strip_suffix("...") {
            Some(package) => self.packages.push((package.replace('/', "."), enabled)),
            None if scope.is_empty() => self.user_default = enabled,
            None => self.classes.push((scope.replace('/', "."), enabled)),
        }
    }
}
