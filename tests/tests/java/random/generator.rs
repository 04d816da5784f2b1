//! Writes one program from the grammar. Sizes bound its text, and counts of steps its running time.

use std::mem;
use std::rc::Rc;

use fastrand::Rng;

use super::grammar::{Grammar, Part, Production, Reach};

/// How often nested loops may run a statement, in one call.
const MOST_TIMES: u64 = 3000;

/// The steps that one call site may take, in one call of its method.
const MOST_STEPS: u64 = 30_000;

/// The size of the largest expression, and so of the largest simple statement.
const EXPRESSION: usize = 9;

/// The source of the class `Seed<seed>`.
pub(super) fn program(seed: u64) -> String {
    let mut generator = Generator {
        grammar: Grammar::of_java(),
        random: Rng::with_seed(seed),
        text: String::new(),
        names: 0,
        steps: 0,
    };
    generator.grammar.add("self", &format!("1 Seed{seed}"));
    generator.symbol("program", 0, &Scope::default());
    generator.text
}

#[derive(Clone)]
struct Binding {
    name: String,
    pool: String,
    reach: Reach,
}

#[derive(Clone)]
struct Scope {
    bindings: Vec<Binding>,
    times: u64,
    depth: usize,
}

impl Default for Scope {
    fn default() -> Self {
        Self {
            bindings: Vec::new(),
            times: 1,
            depth: 1,
        }
    }
}

impl Scope {
    fn names(&self, pool: &str) -> Vec<&str> {
        let members = self.bindings.iter().filter(|binding| binding.pool == pool);
        members.map(|binding| binding.name.as_str()).collect()
    }

    fn allows(&self, production: &Production) -> bool {
        production.parts.iter().all(|part| match part {
            Part::Pick(pool) | Part::Need(pool) => !self.names(pool).is_empty(),
            Part::Times(count) => self.times * count <= MOST_TIMES,
            Part::Cost(steps) => self.times * steps <= MOST_STEPS,
            _ => true,
        })
    }
}

struct Generator {
    grammar: Grammar,
    random: Rng,
    text: String,
    /// How many have been made up.
    names: usize,
    /// The most that one call of the method being written can take.
    steps: u64,
}

impl Generator {
    /// Returns the scope at the end of what it writes.
    fn symbol(&mut self, symbol: &str, size: usize, scope: &Scope) -> Scope {
        let all = self.grammar.productions(symbol).iter();
        let mut choices: Vec<_> = all.filter(|choice| scope.allows(choice)).collect();
        if size <= 1 && choices.iter().any(|choice| choice.is_leaf) {
            choices.retain(|choice| choice.is_leaf);
        }
        let total: usize = choices.iter().map(|choice| choice.weight).sum();
        let (ticket, mut passed) = (self.random.usize(..total), 0);
        let chosen = choices.into_iter().find(|choice| {
            passed += choice.weight;
            passed > ticket
        });
        let chosen = Rc::clone(chosen.unwrap());
        self.production(&chosen, size, scope)
    }

    fn production(&mut self, production: &Production, size: usize, outer: &Scope) -> Scope {
        let count =
            |is_counted: fn(&&Part) -> bool| production.parts.iter().filter(is_counted).count();
        let blocks = count(|part| matches!(part, Part::Block(None)));
        let symbols = count(|part| matches!(part, Part::Symbol(_)));
        let mut names: [Option<String>; 10] = Default::default();
        let mut scope = outer.clone();
        self.steps += scope.times;
        for part in &production.parts {
            match part {
                Part::Text(text) => self.text += text,
                Part::Symbol(symbol) => {
                    let share = size.min(EXPRESSION).saturating_sub(1) * 3 / (symbols + 2);
                    self.symbol(symbol, share, &scope);
                }
                Part::Name(index) => {
                    let name = names[*index].get_or_insert_with(|| self.fresh_name());
                    self.text += name;
                }
                Part::Bind(reach, index, pools) => {
                    let name = names[*index].get_or_insert_with(|| self.fresh_name());
                    scope.bindings.extend(pools.iter().map(|pool| Binding {
                        name: name.clone(),
                        pool: pool.clone(),
                        reach: *reach,
                    }));
                }
                Part::Pick(pool) => self.text += self.random.choice(scope.names(pool)).unwrap(),
                Part::Need(_) => {}
                Part::Hide(reach) => scope.bindings.retain(|binding| binding.reach > *reach),
                Part::Times(count) => scope.times *= count,
                Part::Cost(steps) => self.steps += scope.times * steps,
                Part::End => scope = outer.clone(),
                Part::Block(fixed) => {
                    let size = fixed.unwrap_or_else(|| size.saturating_sub(4) / blocks);
                    scope = self.block(size, &scope);
                }
                Part::Below(bound) => self.text += &self.random.usize(..bound).to_string(),
                Part::Each(symbol, separator) => {
                    for each in self.grammar.productions(symbol).to_owned() {
                        self.production(&each, EXPRESSION, &scope);
                        self.text += separator;
                    }
                }
                Part::Methods => self.methods(&scope),
            }
        }
        scope
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    /// Each statement has a line of its own, so that a failing program is easy to cut down.
    fn block(&mut self, mut size: usize, outer: &Scope) -> Scope {
        let mut scope = outer.clone();
        scope.depth += 1;
        loop {
            self.new_line(scope.depth);
            let mut share = self.random.usize(2..=EXPRESSION).min(size);
            match self.random.usize(..10) {
                0..3 if size > EXPRESSION => {
                    share = self.random.usize(EXPRESSION..=size);
                    self.symbol("compound", share, &scope);
                }
                3..6 => scope = self.symbol("declaration", share, &scope),
                _ => _ = self.symbol("simple", share, &scope),
            }
            size -= share;
            if size < 2 {
                break;
            }
        }
        scope.depth -= 1;
        self.new_line(scope.depth);
        scope
    }

    fn new_line(&mut self, depth: usize) {
        self.text += &format!("\n{}", "  ".repeat(depth));
    }

    /// Small ones, to be inlined, and then large ones.
    fn methods(&mut self, scope: &Scope) {
        for size in [2, 4, 6, 8, 12, 16, 24, 40, 60, 60, 100, 100, 160] {
            self.method(size, scope);
        }
    }

    fn method(&mut self, size: usize, scope: &Scope) {
        let name = self.fresh_name();
        let result = self.words("type", scope);
        let most = *self.random.choice(&[2, 4, 9]).unwrap();
        let count = self.random.usize(..=most);
        let types: Vec<String> = (0..count).map(|_| self.words("type", scope)).collect();
        let java = |symbol: &str| symbol.replace("Array", "[]");
        let (mut parameters, mut arguments) = (String::new(), String::new());
        for (symbol, n) in types.iter().zip(1..) {
            parameters += &format!(", {} ${n}${{var {n} {symbol} {symbol}=}}", java(symbol));
            arguments += &format!(", ${symbol}");
        }
        let (times, body) = match self.random.usize(..6) {
            0 => {
                let (half, call) = (size / 2, format!("{name}(depth - 1{arguments})"));
                (
                    4,
                    format!("${{block {half}}}if (depth > 0) mix({call});${{block {half}}}"),
                )
            }
            _ => (1, format!("${{block {size}}}")),
        };
        let method = format!(
            "1 $modifiers {} {name}(int depth{parameters}) throws Throwable {{\
             Node $0 = $Node;${{val 0 Node}}${{label 0 returns-{result} handlers}}${{times {times}}}{body}$report $report $report return ${result};\n  }}\n  ",
            java(&result),
        );
        self.steps = 0;
        self.production(&Production::parse(&method), EXPRESSION, scope);

        let call = format!("{name}(${{below 4}}{arguments})");
        let costed = format!("${{cost {}}}{call}", self.steps);
        self.grammar.add(&result, &format!("10 {costed}"));
        self.grammar.add("simple", &format!("8 {costed};"));
        self.grammar.add(
            "declaration",
            &format!("3 {} $1 = {costed};${{val 1 {result}}}", java(&result)),
        );
        let trial = format!("1 try {{ mix({call}); }} catch (RuntimeException e) {{ caught(e); }}");
        self.grammar.add("trial", &trial);
    }

    /// What a symbol expands to, apart from the program.
    fn words(&mut self, symbol: &str, scope: &Scope) -> String {
        let program = mem::take(&mut self.text);
        self.symbol(symbol, 0, scope);
        mem::replace(&mut self.text, program)
    }
}
