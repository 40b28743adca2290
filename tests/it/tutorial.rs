//! Checks the manual: the tutorial's commands print what the page shows, and links resolve.
//!
//! Set `CHARTHOUSE_UPDATE_TUTORIAL=1` to write the real output into `docs/tutorial.md`.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    io::{Read, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::Duration,
};

use regex::Regex;
use tempfile::TempDir;

use crate::support::{Helm, helms, isolated};

const PROJECT_ROOT: &str = env!("CARGO_MANIFEST_DIR");
const UPDATE_VARIABLE: &str = "CHARTHOUSE_UPDATE_TUTORIAL";
/// The server's address on the page. The test's server listens on a free port instead.
const PAGE_ADDRESS: &str = "127.0.0.1:8080";
/// The page shows that a command fails by running this command after it.
const SHOW_STATUS: &str = "echo $?";

#[test]
fn the_tutorial_commands_print_what_the_page_shows() {
    let path = Path::new(PROJECT_ROOT).join("docs/tutorial.md");
    for helm in helms() {
        let page = fs::read_to_string(&path).unwrap();
        let steps = parse_steps(&page);
        assert!(steps.len() > 10, "the page's `console` blocks are missing");

        let mut terminal = Terminal::new(helm);
        let mut updated_page = String::new();
        let mut copied_bytes = 0;
        let mut differences = String::new();
        for (index, step) in steps.iter().enumerate() {
            let Some(printed) = terminal.run(step.command) else {
                continue;
            };
            let should_fail = steps
                .get(index + 1)
                .is_some_and(|next| next.command == SHOW_STATUS);
            assert_eq!(
                terminal.last_status != 0,
                should_fail,
                "`{}` exited with {}:\n{printed}",
                step.command,
                terminal.last_status
            );
            if mask(&printed) != mask(step.output) {
                differences += &format!(
                    "$ {}\n--- the page shows\n{}--- the command printed\n{printed}\n",
                    step.command, step.output
                );
                updated_page += &page[copied_bytes..step.output_offset];
                updated_page += &printed;
                copied_bytes = step.output_offset + step.output.len();
            }
        }

        if env::var_os(UPDATE_VARIABLE).is_some() {
            fs::write(&path, updated_page + &page[copied_bytes..]).unwrap();
        } else {
            assert!(
                differences.is_empty(),
                "{differences}Set {UPDATE_VARIABLE}=1 to update docs/tutorial.md."
            );
        }
    }
}

/// A `$ command` line in a `console` block, with the output that follows it.
struct Step<'a> {
    command: &'a str,
    output: &'a str,
    /// The byte offset of `output` in the page.
    output_offset: usize,
}

fn parse_steps(page: &str) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    let mut in_console_block = false;
    let mut line_end = 0;
    for line in page.split_inclusive('\n') {
        line_end += line.len();
        if let Some(language) = line.trim_end().strip_prefix("```") {
            assert!(
                ["", "console"].contains(&language),
                "the test would not run this `{language}` block"
            );
            in_console_block = language == "console";
        } else if in_console_block {
            if let Some(command) = line.strip_prefix("$ ") {
                steps.push(Step {
                    command: command.trim_end(),
                    output: "",
                    output_offset: line_end,
                });
            } else {
                let step = steps.last_mut().expect("a block starts with a command");
                step.output = &page[step.output_offset..line_end];
            }
        }
    }
    steps
}

/// Replaces what differs between two runs: commit ids, and the time of Helm's dry run.
fn mask(output: &str) -> String {
    let varying = Regex::new(r"\b[0-9a-f]{12}\b|LAST DEPLOYED: .*").unwrap();
    varying.replace_all(output, "[varies]").into_owned()
}

/// The state of a reader's shell, in a temporary home folder.
struct Terminal {
    // The server is declared first so that it stops before its folder is deleted.
    server: Option<TutorialServer>,
    home: TempDir,
    current_folder: PathBuf,
    helm: Helm,
    last_status: i32,
}

impl Terminal {
    fn new(helm: Helm) -> Self {
        let home = TempDir::with_prefix("charthouse-tutorial-").unwrap();
        let identity = "[user]\nname = Platform team\nemail = platform@example.com\n";
        fs::write(home.path().join(".gitconfig"), identity).unwrap();
        Self {
            server: None,
            current_folder: home.path().to_owned(),
            home,
            helm,
            last_status: 0,
        }
    }

    /// Runs a command from the page and returns its output, or `None` if it needs a cluster.
    fn run(&mut self, line: &str) -> Option<String> {
        let address = match &self.server {
            Some(server) => server.address.clone(),
            None => PAGE_ADDRESS.to_owned(),
        };
        let line = line.replace(PAGE_ADDRESS, &address);
        let words = shlex::split(&line).unwrap();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();

        let (status, output) = match words[..] {
            _ if line == SHOW_STATUS => (0, self.last_status.to_string()),
            ["cd", folder] => {
                self.current_folder.push(folder);
                (0, String::new())
            }
            // The reader runs the server in a second terminal, and the page omits its log.
            ["charthouse", "serve", ..] => {
                let command = self.shell(&format!("exec {line}"));
                let log = self.home.path().join("server.log");
                self.server = Some(TutorialServer::start(command, &log));
                (0, String::new())
            }
            // Helm 3 contacts a cluster even for a dry run, as the page says.
            ["helm", "install", ..] if self.has_helm_3() => return None,
            ["helm", ..] => {
                let run = self.helm.run(&words[1..]);
                (run.status, run.stderr + &run.stdout)
            }
            _ => {
                let result = self.shell(&format!("exec 2>&1; {line}")).output().unwrap();
                let output = String::from_utf8(result.stdout).unwrap();
                (result.status.code().unwrap(), output)
            }
        };
        self.last_status = status;
        self.wait_for_server_to_catch_up();

        // A Markdown editor would strip trailing white space, so the page has none.
        let output = output.replace(&address, PAGE_ADDRESS);
        let lines = output.trim_end().lines();
        Some(
            lines
                .map(|line| line.trim_end().to_owned() + "\n")
                .collect(),
        )
    }

    /// Builds a shell command that finds the program under test on its `PATH`.
    fn shell(&self, script: &str) -> Command {
        let program = Path::new(env!("CARGO_BIN_EXE_charthouse"));
        let mut search_path = vec![program.parent().unwrap().to_owned()];
        search_path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
        let mut command = isolated("sh", self.home.path());
        command
            .args(["-c", script])
            .env("PATH", env::join_paths(search_path).unwrap())
            .current_dir(&self.current_folder);
        command
    }

    fn has_helm_3(&self) -> bool {
        let version = self.helm.run(&["version", "--short"]);
        version.stdout.starts_with("v3.")
    }

    /// Waits until the server publishes the head of `main`. A reader types slowly enough for that.
    fn wait_for_server_to_catch_up(&self) {
        let Some(server) = &self.server else { return };
        let head = self.shell("git rev-parse main").output().unwrap().stdout;
        let field = format!(r#""commit":"{}""#, str::from_utf8(&head).unwrap().trim());
        poll("the server to publish the head of main", || {
            server.status().contains(&field).then_some(())
        });
    }
}

/// The page's `charthouse serve`, on a free port. Dropping it stops the process.
struct TutorialServer {
    process: Child,
    address: String,
}

impl TutorialServer {
    fn start(mut command: Command, log: &Path) -> Self {
        command
            .env("CHARTHOUSE_LISTEN", "127.0.0.1:0")
            .stderr(File::create(log).unwrap());
        let mut server = Self {
            process: command.spawn().unwrap(),
            address: String::new(),
        };
        let logged_address = Regex::new(r"http://(127\.0\.0\.1:\d+)\D").unwrap();
        server.address = poll("the server to log its address", || {
            let log = fs::read_to_string(log).unwrap();
            let exit_status = server.process.try_wait().unwrap();
            assert!(exit_status.is_none(), "the server stopped:\n{log}");
            Some(logged_address.captures(&log)?[1].to_owned())
        });
        server
    }

    /// Returns the raw HTTP response of `/api/v1/status`.
    fn status(&self) -> String {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        let request = "GET /api/v1/status HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
        connection.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        connection.read_to_string(&mut response).unwrap();
        response
    }
}

impl Drop for TutorialServer {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}

/// Calls `attempt` until it returns a value. The bound only keeps a broken test from hanging.
fn poll<T>(waiting_for: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(value) = attempt() {
            return value;
        }
        thread::sleep(Duration::from_millis(20));
    }
    panic!("gave up waiting for {waiting_for}");
}

#[test]
fn every_relative_link_in_a_markdown_file_resolves() {
    let root = Path::new(PROJECT_ROOT);
    let pages = markdown_files_below(root);
    assert!(pages.len() > 10, "the manual's pages are missing");

    let mut broken_links = Vec::new();
    for page in &pages {
        for link in relative_links(page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.parent().unwrap().join(file),
            };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).contains(anchor)) {
                let page = page.strip_prefix(root).unwrap();
                broken_links.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken_links.is_empty(), "broken links: {broken_links:#?}");
}

/// Lists the Markdown files below `folder`, except in hidden folders and build output.
fn markdown_files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let file_type = entry.file_type().unwrap();
        if file_type.is_dir() && !name.starts_with('.') && name != "target" {
            files.extend(markdown_files_below(&entry.path()));
        } else if file_type.is_file() && name.ends_with(".md") {
            files.push(entry.path());
        }
    }
    files
}

/// Renders `page` as GitHub would, so that text inside code is not mistaken for a link or heading.
fn render_html(page: &Path) -> String {
    let mut options = comrak::Options::default();
    options.extension.table = true;
    comrak::markdown_to_html(&fs::read_to_string(page).unwrap(), &options)
}

fn relative_links(page: &Path) -> Vec<String> {
    let link = Regex::new(r#"<(?:a href|img src)="([^"]*)""#).unwrap();
    link.captures_iter(&render_html(page))
        .map(|captures| captures[1].to_owned())
        .filter(|target| !target.contains("://"))
        .collect()
}

/// Returns the anchors that GitHub generates for the headings of `page`.
fn anchors(page: &Path) -> BTreeSet<String> {
    let heading = Regex::new(r"<h\d>(.*)</h\d>").unwrap();
    let dropped = Regex::new(r"<[^>]*>|&\w+;|[^\w -]").unwrap();
    heading
        .captures_iter(&render_html(page))
        .map(|captures| {
            let text = dropped.replace_all(&captures[1], "");
            text.to_lowercase().replace(' ', "-")
        })
        .collect()
}
