//! See [`crate::fuzzing`].

use fuelbox_wasi::World;

use super::cpython::{current_line, set_thread_locals};
use super::door::{Door, operate};
use super::job::{self, choose_image};
use crate::memory::words::word;
use crate::plan::Plan;
use crate::runtime::Part;
use crate::sandbox::{Ending, Execution, Origin, Run, Scene, lock};
use crate::{Control, Options, Outcome, Request, record, verdict};

/// As much as the guest starts with.
const MEMORY: usize = 40 << 20;

pub(crate) fn prepare(plan: &Plan, world: &mut World) {
    choose_image(plan, world);
    job::write(plan, world, Part::Script, false).unwrap();
}

/// Takes the bytes as the start of a guest's memory, and each line of them as a request to the host. Returns whether
/// the program succeeded. Its outcome must be one that can be recorded, written and read again.
pub fn guest_messages(bytes: &[u8]) -> bool {
    let mut request = Request::default();
    (request.policy, request.buffers) = (Some("judge".to_owned()), vec!["buffer".into()]);
    let options = Options::new().function("f", |call| Ok(call.args.into()));
    let plan = Plan::new(&request, &options).unwrap();
    let origin = Origin { runtime_id: String::new(), image: String::new(), baseline: MEMORY };
    let scene = Scene::new(plan.new_world(), origin);
    let execution = Execution::begin(&plan, Control::new(), scene, MEMORY, Door::default()).unwrap();

    let mut memory = vec![0; MEMORY];
    memory[..bytes.len()].copy_from_slice(bytes);
    set_thread_locals(&mut memory, [0, 4, 0, 0]);
    let mut start = 0;
    let talk = bytes.split(|&byte| byte == b'\n').try_for_each(|line| {
        let address = start;
        start += line.len() as u32 + 1;
        ask(&mut lock(&execution.run), &mut memory, line, address)
    });

    let (mut finished, _) = execution.finish(Ending::of(talk).unwrap());
    finished.line = current_line(&memory, "");
    let outcome = verdict::outcome(&plan, finished);
    record::record(&plan, &outcome);
    assert_eq!(serde_json::from_slice::<Outcome>(&serde_json::to_vec(&outcome).unwrap()).unwrap(), outcome);
    outcome.success
}

/// A line is a message behind the hex digit of its kind, or else an operation as a byte and three words.
fn ask(run: &mut Run<Door>, memory: &mut [u8], line: &[u8], address: u32) -> wasmtime::Result<()> {
    let Some(&first) = line.first() else { return Ok(()) };
    let arguments = match char::from(first).to_digit(16) {
        Some(kind) => (1, kind, address + 1, line.len() as u32 - 1),
        None => ((first % 8).into(), word(line, 1), word(line, 5), word(line, 9)),
    };
    operate(run, memory, arguments)?;
    run.tick(memory);
    if let wait @ Some(_) = run.guest.scheduler.asked.take() {
        run.guest.scheduler.switch(wait, memory, &mut run.world, run.fuel.used)?;
    }
    Ok(())
}
