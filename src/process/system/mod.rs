//! The operating system's interface to the process table: `linux.rs` on Linux, and `portable.rs` elsewhere.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;
mod process_info;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

pub use self::process_info::ProcessInfo;

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn read_process_both_implementations_agree() {
        let directory = tempfile::tempdir().unwrap();
        let program = directory.path().join("a) R 1 (b");
        std::os::unix::fs::symlink(which::which("sh").unwrap(), &program).unwrap();
        let child =
            crate::process::Command::new(program).with_args(["-c", "kill -STOP $$"]).with_env_variable("MARK", "a=b");
        let pid = child.with_working_directory(directory.path()).spawn_detached_with_pid().unwrap();
        while linux::read_arguments(pid).len() != 3 {
            std::thread::yield_now();
        }
        let (linux_info, portable_info) = (linux::read_process(pid).unwrap(), portable::read_process(pid).unwrap());
        assert_eq!((linux_info.name.as_str(), linux_info.parent_pid), ("a) R 1 (b", std::process::id()));
        assert!(linux_info.start_time.abs_diff(portable_info.start_time) <= 1);
        assert_eq!(
            ProcessInfo { start_time: portable_info.start_time, start_ticks: portable_info.start_ticks, ..linux_info },
            portable_info
        );
        assert_eq!(linux::read_working_directory(pid), portable::read_working_directory(pid));
        assert_eq!(linux::read_arguments(pid), portable::read_arguments(pid));
        assert_eq!(linux::read_environment(pid), portable::read_environment(pid));
        assert!(linux::read_environment(pid).contains(&"MARK=a=b".into()));
        assert!(linux::list_pids().unwrap().contains(&pid) && portable::list_pids().unwrap().contains(&pid));
        assert!(linux::get_boot_time().unwrap().abs_diff(portable::get_boot_time().unwrap()) <= 1);
        assert!(linux::get_boot_id().is_some() && portable::get_boot_id().is_some());
        portable::lower_session_priority(0);
        crate::process::table::send_signal(pid, rustix::process::Signal::KILL);
    }
}
