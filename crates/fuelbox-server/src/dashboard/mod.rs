//! The dashboard: a page that is built into the binary, and asks the HTTP routes for its figures.

mod charts;

use axum::extract::State;
use axum::http::header;
use axum::routing::get;
use axum::{Json, Router};
use jiff::tz::Offset;

use self::charts::Charts;
use crate::http::history::History;
use crate::http::query::{Chosen, Id};
use crate::refusal::{Kind, Refusal};

const SCRIPT: &str = "text/javascript; charset=utf-8";
/// Each file's path, media type and content.
const ASSETS: [(&str, &str, &str); 7] = [
    ("/", "text/html; charset=utf-8", include_str!("assets/index.html")),
    ("/dashboard/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("/dashboard/style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
    ("/dashboard/main.js", SCRIPT, include_str!("assets/main.js")),
    ("/dashboard/api.js", SCRIPT, include_str!("assets/api.js")),
    ("/dashboard/format.js", SCRIPT, include_str!("assets/format.js")),
    ("/dashboard/views.js", SCRIPT, include_str!("assets/views.js")),
];
/// With Trusted Types and no policy for them, the browser refuses to make markup from any string.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                              connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                              require-trusted-types-for 'script'; trusted-types 'none'";
const POINTS: usize = 61;

pub(crate) fn is_asset(path: &str) -> bool {
    ASSETS.iter().any(|asset| asset.0 == path)
}

pub(crate) fn routes() -> Router<History> {
    let router = Router::new().route("/dashboard/charts/{utc_offset_s}", get(charts));
    ASSETS.into_iter().fold(router, |router, (path, media_type, content)| {
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        router.route(path, get(async move || (headers.clone(), content)))
    })
}

/// The axes are labelled in the browser's time zone.
async fn charts(
    State(history): State<History>,
    Id(seconds): Id,
    Chosen(filter): Chosen,
) -> Result<Json<Charts>, Refusal> {
    let offset = seconds.parse().ok().and_then(|seconds| Offset::from_seconds(seconds).ok());
    let offset = offset.ok_or_else(|| Refusal::invalid("utc_offset_s", "give the seconds ahead of UTC"))?;
    let series = history.ask(move |store| store.series(&filter, POINTS)).await?;
    Charts::draw(&series, offset).map(Json).map_err(|error| Kind::HostFault.because(error))
}
