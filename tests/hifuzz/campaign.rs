use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use corpus::{ElfOptions, TestCase};
use harness::Harness;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::tempdir;

use crate::common::*;

fn wait_until(what: &str, is_true: impl Fn() -> bool) {
    for _ in 0..6000 {
        if is_true() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("gave up waiting until {what}");
}

/// An endless campaign in a process group of its own, once every worker is well under way.
fn start(folder: &Path) -> Child {
    let command = &mut hifuzz(folder, &format!("{} --out out", cores(2)));
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0).spawn().unwrap();
    let has_begun =
        BufReader::new(child.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap().starts_with("Fuzzing"));
    assert!(has_begun);
    wait_until("a program is kept", || fs::read_dir(folder.join("out/corpus")).is_ok_and(|files| files.count() > 2));
    // The fourteenth field is user time, in hundredths of a second.
    let time =
        |pid: &Pid| fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.split(' ').nth(13)?.parse::<u32>().ok();
    wait_until("each worker has run a while", || workers(&child).iter().all(|pid| time(pid) > Some(50)));
    child
}

fn workers(launcher: &Child) -> Vec<Pid> {
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", launcher.id())).unwrap();
    children.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap()).collect()
}

#[test]
fn a_seeded_campaign_repeats_and_learns() {
    let folder = tempdir().unwrap();
    let outcomes = ["a", "b"].map(|out| {
        run(folder.path(), &format!("{} --no-waves --seed 1 --programs 40 --out {out}", cores(1))).exits(0);
        let summary = json(&folder.path().join(out).join("summary.json"));
        assert!(summary["programs"] == 40 && summary["programs_ended_early"].as_u64() <= Some(4), "{summary}");
        assert!(["program_agent", "block_agent"].iter().all(|agent| summary["updates"][agent].as_u64() > Some(0)));
        (names_in(&folder.path().join(out).join("corpus")), summary["modules"].clone(), summary["cycles"].clone())
    });
    assert!(outcomes[0].0.len() > 30);
    assert_eq!(outcomes[0], outcomes[1]);
    run(folder.path(), &format!("{} --no-waves --seed 2 --programs 2 --out c", cores(1))).exits(0);
    assert!(names_in(&folder.path().join("c/corpus")).iter().all(|name| !outcomes[0].0.contains(name)));
}

#[test]
fn the_corpus_holds_the_coverage_of_all_workers_and_runs() {
    let folder = tempdir().unwrap();
    let out = folder.path().join("hifuzz-out/rocket");
    let first = run(folder.path(), "--cores 0-4095 --seed 3 --programs 8 --strategy random").exits(0);
    assert_eq!(first.err.matches("not available here").count(), 1);
    let earlier = names_in(&out.join("corpus"));
    run(folder.path(), &format!("{} --seed 3 --programs 4 --strategy no-acrm", cores(2))).exits(0);
    let (summary, corpus) = (json(&out.join("summary.json")), names_in(&out.join("corpus")));
    assert_eq!(summary["programs"], 12);
    assert!(corpus.len() > earlier.len() && earlier.iter().all(|name| corpus.contains(name)));

    let mut harness = Harness::new(&bundled("rocket")).unwrap();
    let mut points = std::collections::HashSet::new();
    for name in corpus {
        let test_case = TestCase::read(&out.join("corpus").join(name), ElfOptions::default()).unwrap();
        harness.run(&test_case.image(&harness.core().profile).unwrap());
        for (module, coverage) in harness.system.coverage().iter().enumerate() {
            points.extend(coverage.hits().iter().map(|hit| (module, hit.point)));
        }
    }
    let reported = ["control_register", "mux"].map(|metric| summary["coverage"][metric].as_u64().unwrap());
    assert_eq!(points.len() as u64, reported[0] + reported[1]);
}

#[test]
fn it_stops_by_itself_at_a_time_limit() {
    let folder = tempdir().unwrap();
    run(folder.path(), &format!("{} --time 500ms --out out", cores(1))).exits(0);
    assert!(json(&folder.path().join("out/summary.json"))["programs"].as_u64() > Some(0));
}

#[test]
fn ctrl_c_stops_it_with_everything_saved_and_a_second_campaign_is_kept_out() {
    let folder = tempdir().unwrap();
    let child = start(folder.path());
    assert!(run(folder.path(), "--out out --programs 1").exits(2).err.contains("another campaign is using"));
    kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(0);
    let kept = names_in(&folder.path().join("out/corpus")).len() as u64;
    // A program that is still being reduced has been kept, but not yet counted.
    let untriaged = names_in(&folder.path().join("out/untriaged")).len() as u64;
    assert!(json(&folder.path().join("out/summary.json"))["programs"].as_u64() >= Some(kept - untriaged));
}

#[test]
fn it_listens_nowhere_and_leaves_no_worker_when_killed() {
    let folder = tempdir().unwrap();
    let mut child = start(folder.path());
    let workers = workers(&child);
    assert!(!workers.is_empty());
    let unnamed: Vec<_> = fs::read_to_string("/proc/net/unix")
        .unwrap()
        .lines()
        .map(|line| line.split_whitespace().skip(6).collect::<Vec<_>>().join(" "))
        .collect();
    for pid in workers.iter().chain(&[Pid::from_child(&child)]) {
        let links =
            fs::read_dir(format!("/proc/{pid}/fd")).unwrap().filter_map(|fd| fs::read_link(fd.ok()?.path()).ok());
        let sockets: Vec<_> =
            links.filter_map(|link| Some(link.to_str()?.strip_prefix("socket:[")?.replace(']', ""))).collect();
        // A Unix socket with a name has it after its inode.
        assert!(!sockets.is_empty() && sockets.iter().all(|inode| unnamed.contains(inode)));
        assert!(!fs::read_to_string(format!("/proc/{pid}/maps")).unwrap().contains(" rw-s "));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let is_gone =
        |pid: &Pid| fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "));
    wait_until("the workers are gone", || workers.iter().all(is_gone));
    run(folder.path(), "--out out --programs 2").exits(0);
}

#[test]
fn a_stuck_worker_does_not_keep_sigterm_from_stopping_it() {
    let folder = tempdir().unwrap();
    let child = start(folder.path());
    kill_process(workers(&child)[0], Signal::STOP).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(0);
}

#[test]
fn a_worker_s_death_ends_the_campaign_with_an_error() {
    let folder = tempdir().unwrap();
    let child = start(folder.path());
    kill_process(workers(&child)[0], Signal::KILL).unwrap();
    assert!(Ran::from(child.wait_with_output().unwrap()).exits(2).err.contains("it died"));
    assert!(folder.path().join("out/summary.json").exists());
}
