//! What the verifier asks its VM.

use crate::Name;

/// Answers questions about classes, each of which it loads through the verified class's loader.
///
/// No question is about an array class. The two provided methods follow [`Hierarchy::superclass`]
/// from name to name, which is exact only while each name means one class. **A VM with more than one
/// loader overrides both**, and follows the classes themselves.
pub trait Hierarchy {
    /// The VM's pending exception.
    type Error;

    /// Whether `class` is an interface. It is never the class being verified.
    fn is_interface(&mut self, class: Name) -> Result<bool, Self::Error>;

    /// The direct superclass of `class`, which may be the class being verified.
    fn superclass(&mut self, class: Name) -> Result<Option<Vec<u8>>, Self::Error>;

    /// Whether the member found from `class`, a superclass of the verified one, is protected and
    /// declared in another run-time package. It is `false` if there is no such member.
    fn is_protected_elsewhere(
        &mut self,
        class: Name,
        name: Name,
        descriptor: Name,
    ) -> Result<bool, Self::Error>;

    /// The names of all the superclasses of `class`, nearest first.
    fn superclasses(&mut self, class: Name) -> Result<Vec<Vec<u8>>, Self::Error> {
        let mut chain = Vec::new();
        let mut next = self.superclass(class)?;
        // Names can form a cycle where classes cannot, if two loaders use the same one.
        while let Some(name) = next.filter(|name| !chain.contains(name)) {
            next = self.superclass(Name(&name))?;
            chain.push(name);
        }
        Ok(chain)
    }

    /// Whether `ancestor`, which may be the class being verified, is a superclass of `class`.
    fn is_subclass(&mut self, class: Name, ancestor: Name) -> Result<bool, Self::Error> {
        let chain = self.superclasses(class)?;
        Ok(chain.iter().any(|name| name == ancestor.0))
    }
}
