//! The notation in which `expressions.txt`, `statements.txt` and `program.txt` describe Java.
//!
//! `[NAME]` starts the productions of a symbol. `[NAME for A B]` repeats them with `@`, in the name
//! too, standing for `A` and then for `B`. A production is a line with a weight and some Java, and goes
//! on in the indented lines below it. A dot after the weight marks it as one that ends the recursion.
//! In the Java, `$NAME` is a symbol, `$1` to `$9` are fresh names, `$$` is a dollar, and `${...}` is
//! one of the other [`Part`]s.

use std::collections::HashMap;
use std::rc::Rc;

/// What can hide a name from the code inside it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Reach {
    /// `label`: a place to jump to, which a switch expression hides, as a lambda does.
    Label,
    /// `var`: a variable that changes, which a lambda hides.
    Variable,
    /// `val`: nothing hides it.
    Value,
}

pub(super) enum Part {
    Text(String),
    Symbol(String),
    Name(usize),
    /// `${var 1 int int=}` puts the name `$1` into those pools, for the rest of the production.
    Bind(Reach, usize, Vec<String>),
    /// `${pick POOL}` is one of its names. The production is not chosen while there is none.
    Pick(String),
    /// `${need POOL}` is the same condition, with no text.
    Need(String),
    /// `${hide label}` or `${hide var}` hides such names, and those that reach less far.
    Hide(Reach),
    /// `${times N}` says that what follows may run so many times.
    Times(u64),
    /// `${cost N}` says that the production may take so many steps of its own.
    Cost(u64),
    /// `${end}` undoes the production's `Bind`, `Hide` and `Times`.
    End,
    /// `${block}` is some statements, and `${block N}` has that size.
    Block(Option<usize>),
    /// `${below N}` is a number.
    Below(usize),
    /// `${each SYMBOL SEPARATOR}` is all of its productions.
    Each(String, String),
    /// `${methods}` is some methods, each of which the later code may call.
    Methods,
}

impl Part {
    fn directive(text: &str) -> Self {
        let reach = |word| match word {
            "label" => Reach::Label,
            "var" => Reach::Variable,
            "val" => Reach::Value,
            _ => panic!("`{text}` is no directive"),
        };
        match text.split(' ').collect::<Vec<_>>()[..] {
            ["pick", pool] => Self::Pick(pool.into()),
            ["need", pool] => Self::Need(pool.into()),
            ["hide", word] => Self::Hide(reach(word)),
            ["times", count] => Self::Times(count.parse().unwrap()),
            ["cost", steps] => Self::Cost(steps.parse().unwrap()),
            ["end"] => Self::End,
            ["block"] => Self::Block(None),
            ["block", size] => Self::Block(Some(size.parse().unwrap())),
            ["below", bound] => Self::Below(bound.parse().unwrap()),
            ["each", symbol] => Self::Each(symbol.into(), "\n".into()),
            ["each", symbol, separator] => Self::Each(symbol.into(), separator.into()),
            ["methods"] => Self::Methods,
            [word, name, ref pools @ ..] => {
                let pools = pools.iter().map(|&pool| pool.into()).collect();
                Self::Bind(reach(word), name.parse().unwrap(), pools)
            }
            _ => panic!("`{text}` is no directive"),
        }
    }

    /// The part that follows a dollar, and the text after it.
    fn split_off(text: &str) -> (Self, &str) {
        if let Some(rest) = text.strip_prefix('$') {
            return (Self::Text("$".into()), rest);
        }
        if let Some(inside) = text.strip_prefix('{') {
            let (directive, rest) = inside.split_once('}').unwrap();
            return (Self::directive(directive), rest);
        }
        let end = text.find(|c: char| !c.is_alphanumeric());
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        let part = word.parse().map_or(Self::Symbol(word.into()), Self::Name);
        (part, rest)
    }
}

pub(super) struct Production {
    pub(super) weight: usize,
    pub(super) is_leaf: bool,
    pub(super) parts: Vec<Part>,
}

impl Production {
    pub(super) fn parse(line: &str) -> Self {
        let (weight, mut text) = line.split_once(' ').unwrap();
        let mut parts = Vec::new();
        while let Some((before, after)) = text.split_once('$') {
            let (part, rest) = Part::split_off(after);
            parts.extend([Part::Text(before.into()), part]);
            text = rest;
        }
        parts.push(Part::Text(text.into()));
        Self {
            weight: weight.trim_end_matches('.').parse().expect(line),
            is_leaf: weight.ends_with('.'),
            parts,
        }
    }
}

#[derive(Default)]
pub(super) struct Grammar(HashMap<String, Vec<Rc<Production>>>);

impl Grammar {
    pub(super) fn of_java() -> Self {
        let text = concat!(
            include_str!("expressions.txt"),
            include_str!("statements.txt"),
            include_str!("program.txt"),
        );
        let mut entries: Vec<String> = Vec::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            match line.strip_prefix("  ") {
                Some(more) => *entries.last_mut().unwrap() += &format!("\n{more}"),
                None if line.is_empty() => {}
                None => entries.push(line.into()),
            }
        }
        let mut grammar = Self::default();
        let (mut symbol, mut kinds) = ("", "");
        for entry in &entries {
            if let Some(header) = entry.strip_prefix('[') {
                let header = header.trim_end_matches(']');
                (symbol, kinds) = header.split_once(" for ").unwrap_or((header, "@"));
                continue;
            }
            for kind in kinds.split(' ') {
                grammar.add(&symbol.replace('@', kind), &entry.replace('@', kind));
            }
        }
        grammar
    }

    pub(super) fn add(&mut self, symbol: &str, line: &str) {
        let productions = self.0.entry(symbol.into()).or_default();
        productions.push(Rc::new(Production::parse(line)));
    }

    pub(super) fn productions(&self, symbol: &str) -> &[Rc<Production>] {
        let found = self.0.get(symbol);
        found.unwrap_or_else(|| panic!("`${symbol}` has no productions"))
    }
}
