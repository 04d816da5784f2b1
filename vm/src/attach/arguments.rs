//! The arguments of a command: `key=value`, `-switch` or an operand, with spaces between them.

use std::process;

/// An argument that a command takes.
pub(super) struct Parameter {
    /// As `help` shows it: `key=VALUE`, `-switch` or `OPERAND`.
    pub(super) form: &'static str,
    pub(super) meaning: &'static str,
}

impl Parameter {
    fn key(&self) -> &'static str {
        self.form.split_once('=').map_or(self.form, |(key, _)| key)
    }

    fn is_operand(&self) -> bool {
        !self.form.contains(['=', '-'])
    }

    /// `EVENT#SETTING` stands for every key of that shape.
    fn accepts(&self, key: &str) -> bool {
        !self.is_operand() && (self.key() == key || (self.form.contains('#') && key.contains('#')))
    }
}

/// Each key, or the form of an operand, with its value.
pub(super) struct Arguments(Vec<(String, String)>);

impl Arguments {
    pub(super) fn parse(line: &str, parameters: &[Parameter]) -> Result<Self, String> {
        let mut operands = parameters.iter().filter(|it| it.is_operand());
        let mut arguments = Self(Vec::new());
        for word in words(line)? {
            let (key, value) = word.split_once('=').unzip();
            let key = key.unwrap_or(&word);
            let unknown = || format!("the argument {key:?} is not supported");
            let (key, value) = match (parameters.iter().find(|it| it.accepts(key)), value) {
                (Some(_), Some(value)) => (key, value),
                (Some(switch), None) if !switch.form.contains('=') => (key, "true"),
                (Some(parameter), None) => {
                    return Err(format!("{key} needs a value, as in {}", parameter.form));
                }
                // A misspelt switch is no file name.
                (None, _) if word.starts_with('-') && word != "-" => return Err(unknown()),
                (None, _) => (operands.next().ok_or_else(unknown)?.form, word.as_str()),
            };
            if arguments.text(key).is_some() {
                return Err(format!("{key} is given twice"));
            }
            arguments.0.push((key.into(), value.into()));
        }
        Ok(arguments)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        Some(self.all().find(|&(given, _)| given == key)?.1)
    }

    /// `%p` in it stands for the process's id.
    pub(super) fn path(&self, key: &str) -> Option<String> {
        Some(self.text(key)?.replace("%p", &process::id().to_string()))
    }

    pub(super) fn switch(&self, key: &str) -> Result<bool, String> {
        let value = self.text(key).unwrap_or("false");
        let wrong = |_| format!("{key} must be true or false, not {value:?}");
        value.parse().map_err(wrong)
    }
}

/// Splits at the spaces that are not between quotes. Within them, a backslash escapes that quote.
fn words(line: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            (' ', None) => words.extend(word.take()),
            ('"' | '\'', None) => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            (_, Some(open)) if letter == open => quote = None,
            ('\\', Some(open)) => {
                let escaped = letters.next_if_eq(&open).unwrap_or(letter);
                word.get_or_insert_default().push(escaped);
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    match quote {
        Some(open) => Err(format!("the quote {open} is never closed")),
        None => Ok(words),
    }
}
