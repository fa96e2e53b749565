//! A host that keeps a session, grants it a function, and streams its output.

use fuelbox::{Control, Engine, FunctionError, Options, Policy, Request, Status};

fn main() -> fuelbox::Result<()> {
    let engine = Engine::new()?;
    let options = Options::new().policy(Policy::named("agent")?).function("price", |call| {
        match call.args.first().and_then(|item| item.as_str()) {
            Some("tea") => Ok(3.5.into()),
            _ => Err(FunctionError::shown("no such item")),
        }
    });
    let mut session = engine.session(options);
    session.run(&Request::new("total = 4 * price('tea')"))?;

    let mut runaway = Request::new("total = 0\nwhile True: pass");
    runaway.limits.fuel = Some("100M".parse()?);
    assert_eq!(session.run(&runaway)?.status, Status::CpuLimit);

    let streamed = Control::new().on_output(|_, bytes| print!("{}", String::from_utf8_lossy(bytes)));
    let outcome = session.run_with(&Request::new("print(total)"), streamed)?;
    assert_eq!(outcome.stdout, "14.0\n");
    Ok(())
}
