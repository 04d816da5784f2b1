//! The shim against the JDK: its header's layouts, and HotSpot's refusals.

use std::fs;
use std::mem::offset_of;
use std::process::Command;

use pirn_jvmti::sys::*;
use pirn_jvmti::{Capabilities, Event, RuntimeAgents, SLOTS};
use pirn_tests::{AgentLibrary, Jdk};

use crate::{load, small_runtime};

/// Lines of C that state the size and alignment of each struct, and the offsets of its fields.
macro_rules! layouts {
    ($($type:ident { $($field:ident)* })*) => {
        vec![$(
            structure::<$type>(stringify!($type)),
            $(field(stringify!($type), stringify!($field), offset_of!($type, $field)),)*
        )*]
    };
}

fn structure<T>(name: &str) -> String {
    format!("STRUCT({name}, {}, {})", size_of::<T>(), align_of::<T>())
}

fn field(of: &str, name: &str, offset: usize) -> String {
    format!("FIELD({of}, {name}, {offset})")
}

#[test]
fn the_layouts_are_those_of_jvmti_h() {
    #[allow(non_camel_case_types)]
    type jvmtiInterface_1 = jvmtiInterface_1_;

    let mut facts = layouts! {
        jvmtiInterface_1 {}
        jvmtiCapabilities {}
        jvmtiError {}
        jvmtiFrameInfo { method location }
        jvmtiThreadInfo { name priority is_daemon thread_group context_class_loader }
        jvmtiParamInfo { name kind base_type null_ok }
        jvmtiExtensionFunctionInfo {
            func id short_description param_count params error_count errors
        }
        jvmtiExtensionEventInfo { extension_event_index id short_description param_count params }
        jvmtiEventCallbacks { VMInit VMDeath VMStart VirtualThreadStart VirtualThreadEnd }
    };
    facts.extend(
        SLOTS
            .iter()
            .map(|slot| field("jvmtiInterface_1", slot.name, slot.offset)),
    );
    facts.extend(Capabilities::all().iter_names().map(|(name, capability)| {
        format!(
            "CAPABILITY(can_{}, {}ull)",
            name.to_lowercase(),
            capability.bits()
        )
    }));
    for (name, event) in [
        ("START", Event::VirtualThreadStart),
        ("END", Event::VirtualThreadEnd),
    ] {
        facts.push(format!(
            "CONSTANT(JVMTI_EVENT_VIRTUAL_THREAD_{name}, {})",
            event.number()
        ));
    }

    let Some(agent) = AgentLibrary::compile_or_skip("layout", &facts.join("\n")) else {
        return;
    };
    load(&RuntimeAgents::new(&small_runtime()), &agent, "").unwrap();
}

#[test]
fn phases_and_capabilities_refuse_the_same_calls_as_on_hotspot() {
    // These two would succeed, and cut the agent off.
    let harmless = |name: &&str| !["DisposeEnvironment", "SetEventCallbacks"].contains(name);
    let names = SLOTS.iter().map(|slot| slot.name).filter(harmless);
    let calls: Vec<String> = names.map(|name| format!("FUNCTION({name})")).collect();
    let Some(agent) = AgentLibrary::compile_or_skip("refusals", &calls.join("\n")) else {
        return;
    };
    let Some(jdk) = Jdk::find_or_skip() else {
        return;
    };
    let [ours, hotspots] = ["pirn", "hotspot"].map(|name| agent.folder().join(name));

    let runtime = small_runtime();
    let agents = RuntimeAgents::new(&runtime);
    load(&agents, &agent, ours.to_str().unwrap()).unwrap();
    agents.start();
    drop(agents);

    let option = format!(
        "-agentpath:{}={}",
        agent.path().display(),
        hotspots.display()
    );
    let java = Command::new(jdk.home().join("bin/java"))
        .args([&option, "-version"])
        .output();
    assert!(java.as_ref().unwrap().status.success(), "{java:?}");

    let [ours, hotspots] = [ours, hotspots].map(|report| fs::read_to_string(report).unwrap());
    assert!(hotspots.lines().count() > 4 * calls.len());
    assert_eq!(ours.lines().count(), hotspots.lines().count());
    let differences: Vec<_> = ours
        .lines()
        .zip(hotspots.lines())
        .filter(|(a, b)| a != b)
        .collect();
    assert_eq!(differences, [], "pirn's verdict, then HotSpot's");
}
