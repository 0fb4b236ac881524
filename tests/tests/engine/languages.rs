//! What all five languages must agree on.

use std::path::{Path, PathBuf};

use onelock_tests::brief::*;
use onelock_tests::{Site, Worker};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The text of every file under `folder` that has "behaviour" in its name and this extension.
fn suite(folder: PathBuf, extensions: &[&str]) -> String {
    let read = |path: PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy().to_lowercase();
        match path.is_dir() {
            true if ["target", "node_modules"].contains(&&*name) => String::new(),
            true => suite(path, extensions),
            false if name.contains("behaviour") && extensions.iter().any(|end| name.ends_with(end)) => {
                std::fs::read_to_string(path).unwrap()
            }
            false => String::new(),
        }
    };
    folder.read_dir().unwrap().map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn every_language_has_every_behaviour() {
    let suites: [(&str, &[&str]); 5] = [
        ("tests/tests", &[".rs"]),
        ("bindings-python", &[".py"]),
        ("bindings-node", &[".js", ".mjs", ".cjs", ".ts"]),
        ("bindings-java", &[".java"]),
        ("bindings-c", &[".c"]),
    ];
    let mut missing = Vec::new();
    for (folder, extensions) in suites {
        let text = suite(root().join(folder), extensions);
        let words: Vec<_> = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
        let has = |name: &str| words.iter().any(|word| word.strip_prefix("test_").unwrap_or(word) == name);
        missing
            .extend(include_str!("../../behaviour.txt").lines().filter(|name| !has(name)).map(|name| (folder, name)));
    }
    assert_eq!(missing, []);
}

#[test]
#[ignore = "needs every language's worker: make test-languages"]
fn waiters_in_five_languages_are_served_in_the_order_they_asked() {
    let site = Site::unprefixed();
    let locks = site.client();
    let first = locks.acquire("job", &defaults()).unwrap();
    let languages = ["java", "python", "c", "node", "rust", "python", "java"];
    let mut queued = 0;
    let mut workers = languages.map(|language| {
        let program = root().join(format!("build/bin/worker-{language}"));
        let worker = Worker::hold(program, &site.deployment.url(), "job", 30_000);
        worker.expect("asking");
        queued += 1;
        site.wait_queued("job", queued);
        worker
    });

    first.release().unwrap();
    let again = ask(&locks, "job", defaults());
    let mut last_fence = first.fence();
    for worker in &mut workers {
        let held = worker.expect("held");
        let (fence, token) = held.split_once(' ').unwrap();
        assert!(fence.parse::<u64>().unwrap() > last_fence && locks.is_held("job", token).unwrap());
        last_fence = fence.parse().unwrap();
        worker.nudge();
        worker.expect("released");
        assert!(locks.try_acquire("job", &defaults()).unwrap().is_none());
    }
    assert!(granted(again).fence() > last_fence);
    site.wait_clean();
}
