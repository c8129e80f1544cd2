//! Compiles the built-in renderers as part of another crate, where they can use nothing but the
//! public interface.

pub use wakegraph::*;

#[path = "../src/render/mod.rs"]
pub mod render;

#[test]
fn a_renderer_that_is_built_outside_writes_what_the_built_in_one_does() -> Result<()> {
    use render::Renderer;

    let profile = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/fixtures/profiles/go-cpu.pb.gz"
    );
    let mut query = Input::open(&[profile])?.query(&QueryOptions::default())?;
    let mut built_in = Vec::new();
    query.render(&Report::Top, &mut built_in)?;
    let mut outside = Vec::new();
    render::Top.render(&query.view()?, &mut outside)?;
    assert!(String::from_utf8_lossy(&outside).contains("flat%"));
    assert_eq!(outside, built_in);
    Ok(())
}
