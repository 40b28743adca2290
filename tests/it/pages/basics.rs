//! Tests what every page has to get right: contrast, a visible focus, and fitting a phone.

use crate::support::*;

/// Lists the visible texts whose contrast with their background is below WCAG's 4.5.
const FAINT_TEXTS: &str = "(() => {
    const numbers = (color) => color.match(/[\\d.]+/g).map(Number);
    const linear = (part) => (part <= 10 ? part / 3294 : ((part / 255 + 0.055) / 1.055) ** 2.4);
    const light = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
    const background = (node) => {
        const color = numbers(getComputedStyle(node).backgroundColor);
        return color[3] === 0 ? background(node.parentElement) : color;
    };
    const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
    return [...document.querySelectorAll('body *')].filter((node) => {
        if (!hasText(node) || !node.checkVisibility()) return false;
        const ratio = light(numbers(getComputedStyle(node).color)) / light(background(node));
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map((node) => node.outerHTML);
})()";

/// Lists the controls that show no outline when the keyboard reaches them.
const UNMARKED_CONTROLS: &str = "[...document.querySelectorAll('a[href], button, input, select, summary, textarea, [tabindex=\"0\"]')]
    .filter((node) => {
        node.focus({focusVisible: true});
        return document.activeElement === node && getComputedStyle(node).outlineStyle === 'none';
    }).map((node) => node.outerHTML)";

#[test]
fn every_page_is_legible_shows_the_focus_and_fits_a_phone() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let (repo, word) = (Repo::new(), "w".repeat(60));
    let version = format!("2.0.0-{word}");
    repo.write("charthouse.yaml", format!("name: {word}\n"))
        .chart("db", "1.0.0")
        .chart(&word, "1.0.0")
        .chart_with(&word, &version, &[("db", "1.0.0")])
        .write(
            &format!("types/{word}/{version}/templates/{word}.yaml"),
            format!("a: {{{{ {word} }}}} # \"b\"\n"),
        )
        .commit("Publish");
    let server = Server::start(&repo);
    let tabs = [
        "",
        "parameters/",
        "try/",
        "dependencies/",
        "files/",
        "source/Chart.yaml/",
    ];
    let pages = (tabs
        .iter()
        .map(|tab| format!("types/{word}/{version}/{tab}")))
    .chain([
        String::new(),
        "problems/".to_owned(),
        format!("types/{word}/"),
        format!("types/{word}/compare/1.0.0/{version}/"),
        format!("types/{word}x/"),
    ]);
    for page in pages {
        browser.open(&format!("{}/{page}", server.url));
        for theme in [Theme::Light, Theme::Dark] {
            browser.set_screen(390, theme);
            assert_eq!(browser.eval(FAINT_TEXTS), serde_json::json!([]), "{page}");
        }
        assert_eq!(
            browser.eval(UNMARKED_CONTROLS),
            serde_json::json!([]),
            "{page}"
        );
        let overflow =
            "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.eval(overflow), 0, "{page}");
    }
}
