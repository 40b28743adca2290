//! Drives headless Chromium through WebDriver.

use std::{
    fs::{self, File},
    net::TcpStream,
    panic,
    process::Child,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{isolated, request, temp_dir, tool, wait_for};
use crate::ports::reserve_address;

/// A browser session. Dropping it quits the browser and its driver.
pub(crate) struct Browser {
    driver: Child,
    /// The driver's URL until a session is created, and the session's URL afterwards.
    url: String,
    home: TempDir,
}

#[derive(Clone, Copy)]
pub(crate) enum Theme {
    Light,
    Dark,
}

impl Browser {
    /// Starts a browser with the 390 px screen of a phone. Returns `None` if chromedriver is not
    /// installed.
    pub(crate) fn start() -> Option<Self> {
        let (program, home) = (tool("chromedriver")?, temp_dir());
        let log = home.path().join("log");
        // With port 0 the driver takes a port that is free for IPv6, and ends if it isn't for IPv4.
        let address = reserve_address();
        let driver = isolated(program, home.path())
            .arg(format!("--port={}", address.port()))
            .stdout(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut browser = Self {
            driver,
            url: format!("http://{address}"),
            home,
        };
        wait_for("chromedriver", || {
            assert!(
                browser.driver.try_wait().unwrap().is_none(),
                "chromedriver ended:\n{}",
                fs::read_to_string(&log).unwrap()
            );
            TcpStream::connect(address).ok()
        });
        let profile = format!("--user-data-dir={}/profile", browser.home.path().display());
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            &profile,
        ];
        // Chromium's sandbox refuses to start as root.
        args.extend(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let screen = json!({"deviceMetrics": {"width": 390, "height": 844, "mobile": false, "touch": false}});
        let session = browser.post(
            "session",
            json!({"capabilities": {"alwaysMatch": {
                "goog:chromeOptions": {"args": args, "mobileEmulation": screen},
                "goog:loggingPrefs": {"browser": "WARNING"},
            }}}),
        );
        browser.url += &format!("/session/{}", session["sessionId"].as_str().unwrap());
        Some(browser)
    }

    #[track_caller]
    fn post(&self, command: &str, body: Value) -> Value {
        let url = format!("{}/{command}", self.url);
        let headers = [("content-type", "application/json")];
        request("POST", &url, &headers, body.to_string().as_bytes())
            .is(200)
            .json()["value"]
            .take()
    }

    pub(crate) fn open(&self, url: &str) {
        self.post("url", json!({"url": url}));
    }

    /// Goes back and loads that page again, as a browser does that has not kept it in memory.
    pub(crate) fn go_back_and_reload(&self) {
        self.post("back", json!({}));
        self.post("refresh", json!({}));
    }

    /// Changes the screen of the open page. Opening another page brings back the phone's width.
    pub(crate) fn set_screen(&self, width: u32, theme: Theme) {
        let scheme = match theme {
            Theme::Light => "light",
            Theme::Dark => "dark",
        };
        let metrics =
            json!({"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": false});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        for (command, params) in [
            ("setDeviceMetricsOverride", metrics),
            ("setEmulatedMedia", media),
        ] {
            let command = format!("Emulation.{command}");
            self.post(
                "goog/cdp/execute",
                json!({"cmd": command, "params": params}),
            );
        }
    }

    /// Evaluates a JavaScript expression in the open page.
    pub(crate) fn eval(&self, expression: &str) -> Value {
        self.post(
            "execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    /// Returns the text of each visible element that `selector` matches.
    pub(crate) fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts =
            format!("{all}.filter(node => node.checkVisibility()).map(node => node.innerText)");
        serde_json::from_value(self.eval(&texts)).unwrap()
    }

    /// Waits until an element that `selector` matches shows `text`.
    #[track_caller]
    pub(crate) fn wait_for_text(&self, selector: &str, text: &str) {
        wait_for(&format!("{text:?} in {selector}"), || {
            self.texts(selector)
                .into_iter()
                .find(|shown| shown.contains(text))
        });
    }

    #[track_caller]
    fn act_on_element(&self, selector: &str, action: &str, body: Value) {
        let element = self.post(
            "element",
            json!({"using": "css selector", "value": selector}),
        );
        let id = element["element-6066-11e4-a52e-4f735466cecf"]
            .as_str()
            .unwrap();
        self.post(&format!("element/{id}/{action}"), body);
    }

    #[track_caller]
    pub(crate) fn click(&self, selector: &str) {
        self.act_on_element(selector, "click", json!({}));
    }

    /// Replaces a field's content by typing.
    #[track_caller]
    pub(crate) fn fill(&self, selector: &str, text: &str) {
        self.act_on_element(selector, "clear", json!({}));
        self.act_on_element(selector, "value", json!({"text": text}));
    }

    /// Returns the console's errors and warnings since the last call, including what a content
    /// security policy blocked.
    pub(crate) fn console_errors(&self) -> Vec<String> {
        super::column(&self.post("se/log", json!({"type": "browser"})), "message")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Only the driver can quit the browser. A second panic here would abort every test.
        let url = self.url.as_str();
        if url.contains("/session/") {
            drop(panic::catch_unwind(|| request("DELETE", url, &[], &[])));
        }
        drop(self.driver.kill());
        drop(self.driver.wait());
    }
}
