//! What the story says of each thread.

use super::Director;
use crate::explore::story::{LISTED_THREADS, Line, waiting};

impl Director {
    pub(in crate::explore) fn name_of_mounted(&self, name: Option<&str>) -> String {
        name_of(self.mounted, name)
    }

    pub(super) fn list_those_left(&mut self) {
        if let Some(mut story) = self.run.story.take() {
            let is_left = |number: &u32| {
                let actor = &self.actors[*number as usize];
                actor.thread.is_some() && !actor.is_background
            };
            let left: Vec<_> = (0..self.actors.len() as u32).filter(is_left).collect();
            let listed = &left[..left.len().min(LISTED_THREADS)];
            listed.iter().for_each(|&number| self.locate(number));
            let lines = listed.iter().map(|&number| self.line_of_state(number));
            story.leave(lines.collect(), left.len() - listed.len());
            self.run.story = Some(story);
        }
    }

    fn locate(&mut self, number: u32) {
        let actor = &mut self.actors[number as usize];
        if let Some(thread) = &actor.thread {
            actor.place = Some(Box::new(self.host.place(thread, actor.wait.is_some())));
        }
    }

    #[inline]
    pub(super) fn tell(&mut self, number: u32, line: fn(&Self, u32) -> Line) {
        if let Some(mut story) = self.run.story.take() {
            story.add(self.run.steps, || {
                self.locate(number);
                line(self, number)
            });
            self.run.story = Some(story);
        }
    }

    fn name(&self, number: u32) -> String {
        let place = self.actors[number as usize].place.as_deref();
        name_of(number, place.and_then(|place| place.name.as_deref()))
    }

    pub(super) fn line_of_step(&self, number: u32) -> Line {
        let actor = &self.actors[number as usize];
        let place = actor.place.as_deref().cloned().unwrap_or_default();
        let action = place.action.filter(|_| actor.wait.is_none());
        Line {
            who: self.name(number),
            what: action.unwrap_or_else(|| actor.step.text.into()),
            site: place.site.unwrap_or_default(),
        }
    }

    pub(super) fn line_of_state(&self, number: u32) -> Line {
        let (actor, mut line) = (&self.actors[number as usize], self.line_of_step(number));
        match (actor.wait, actor.place.as_deref()) {
            _ if actor.thread.is_none() => (line.what, line.site) = ("ends".into(), String::new()),
            (Some(wait), Some(place)) if actor.turn.is_none() => {
                let usual = || waiting(wait.reason()).into();
                line.what = place.action.clone().unwrap_or_else(usual);
                if let Some(holder) = place.holder.and_then(|id| self.number_of(id)) {
                    line.what += &format!(", held by {}", self.name(holder));
                }
            }
            _ => {}
        }
        line
    }
}

fn name_of(number: u32, name: Option<&str>) -> String {
    match (name, number) {
        (Some(name), _) => name.escape_debug().to_string(),
        (None, 0) => "main".into(),
        (None, _) => format!("thread-{number}"),
    }
}
