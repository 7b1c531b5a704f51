//! Replaces the running executable with a newer release, after verifying the release's signature and checksum.

use std::env::consts::{ARCH, OS};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use minisign_verify::{PublicKey, Signature};
use semver::Version;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::config::Config;
use crate::config::directories::Directories;
use crate::process::{Command, get_current_executable};

define_error_codes! {
    /// The setting `update.location` is not set.
    UPDATE_LOCATION_MISSING: Failed,
    /// The setting `update.public-key` is not set, and `--checksum-only` was not given.
    UPDATE_PUBLIC_KEY_MISSING: Refused,
    /// The release location has no archive for this architecture and operating system.
    UPDATE_RELEASE_NOT_FOUND: Failed,
    /// The signature of the release's checksum list is invalid.
    UPDATE_SIGNATURE_INVALID: Refused,
    /// The release archive does not match its checksum.
    UPDATE_CHECKSUM_MISMATCH: Refused,
    /// The release's executable reports another version than the name of its archive.
    UPDATE_VERSION_MISMATCH: Failed,
}

const CHECKSUM_LIST_FILE: &str = "SHA256SUMS";
const SIGNATURE_FILE: &str = "SHA256SUMS.minisig";
const MAX_DOWNLOAD_BYTES: usize = 200 << 20;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(10);

/// The request of [`update_executable`].
#[derive(Serialize, Deserialize)]
pub struct UpdateExecutableRequest {
    /// Only find the latest version, and install nothing.
    pub is_dry_run: bool,
    /// Accept a release on its checksum alone.
    pub skip_signature: bool,
}

/// The response of [`update_executable`].
#[derive(Serialize)]
pub struct UpdateExecutableResponse {
    /// The version of the running executable.
    pub current: String,
    /// The highest version at the release location.
    pub latest: String,
    /// `latest` is higher than `current`.
    pub available: bool,
    /// `latest` was installed.
    pub updated: bool,
    /// The copy of the replaced executable, if `updated` is set.
    #[serde(skip)]
    pub backup_path: Option<PathBuf>,
}

/// Installs the latest release at `update.location`, if it is newer than the running executable.
///
/// It takes no `RequestContext` and opens no database, so that it can replace a version that is too old for them.
pub fn update_executable(
    directories: &Directories,
    request: UpdateExecutableRequest,
) -> Result<UpdateExecutableResponse> {
    let settings = Config::load_file(&directories.config_file)?.update;
    let location = settings.location.as_deref().ok_or_else(|| {
        Diagnostic::new(UPDATE_LOCATION_MISSING, "no release location is set")
            .with_hint("set one with `inspan config set update.location DIRECTORY_OR_URL`")
    })?;
    let public_key =
        if request.skip_signature { None } else { Some(require_public_key(settings.public_key.as_deref())?) };
    let source = ReleaseSource { directories, location, public_key };

    let current_version: Version = env!("CARGO_PKG_VERSION").parse()?;
    let release = source.find_latest_release()?;
    let is_newer = release.version > current_version;
    let backup_path = if is_newer && !request.is_dry_run {
        Some(install_archive(&release, source.fetch_verified_archive(&release)?)?)
    } else {
        None
    };
    Ok(UpdateExecutableResponse {
        current: current_version.to_string(),
        latest: release.version.to_string(),
        available: is_newer,
        updated: backup_path.is_some(),
        backup_path,
    })
}

fn require_public_key(public_key: Option<&str>) -> Result<&str, Diagnostic> {
    public_key.ok_or_else(|| {
        Diagnostic::new(UPDATE_PUBLIC_KEY_MISSING, "no public key is set to verify the release's signature")
            .with_hint("set it with `inspan config set update.public-key KEY`, or add `--checksum-only`")
    })
}

/// One entry of the checksum list.
struct Release {
    version: Version,
    archive_name: String,
    /// The archive's SHA-256 digest, in lowercase hexadecimal.
    checksum: String,
}

impl Release {
    /// Parses a line of `sha256sum` output, if its file is named `inspan-VERSION` followed by `archive_suffix`.
    fn parse_checksum_line(line: &str, archive_suffix: &str) -> Option<Self> {
        let (checksum, archive_name) = line.split_once(' ')?;
        let archive_name = archive_name.trim_start_matches([' ', '*']);
        let version = archive_name.strip_prefix("inspan-")?.strip_suffix(archive_suffix)?.parse().ok()?;
        Some(Self { version, archive_name: archive_name.into(), checksum: checksum.to_lowercase() })
    }
}

/// A directory or URL that has release archives, their checksum list and its signature.
struct ReleaseSource<'a> {
    directories: &'a Directories,
    location: &'a str,
    /// `None` skips the verification of the signature.
    public_key: Option<&'a str>,
}

impl ReleaseSource<'_> {
    /// Returns the release with the highest version for this architecture and operating system.
    ///
    /// The version comes from the signed list, so an old release cannot be presented as a new one.
    fn find_latest_release(&self) -> Result<Release> {
        let checksum_list = self.fetch_file(CHECKSUM_LIST_FILE)?;
        if let Some(public_key) = self.public_key {
            self.verify_signature(&checksum_list, public_key)?;
        }
        let archive_suffix = format!("-{ARCH}-{OS}.tar.gz");
        let latest_release = String::from_utf8_lossy(&checksum_list)
            .lines()
            .filter_map(|line| Release::parse_checksum_line(line, &archive_suffix))
            .max_by(|left, right| left.version.cmp(&right.version));
        latest_release.ok_or_else(|| {
            let message = format!("{} has no release whose name ends in {archive_suffix}", self.location);
            Diagnostic::new(UPDATE_RELEASE_NOT_FOUND, message).into()
        })
    }

    fn verify_signature(&self, checksum_list: &[u8], public_key: &str) -> Result<()> {
        let public_key =
            PublicKey::from_base64(public_key.trim()).context("`update.public-key` is not a minisign key")?;
        let signature_bytes = self.fetch_file(SIGNATURE_FILE)?;
        Signature::decode(&String::from_utf8_lossy(&signature_bytes))
            .and_then(|signature| public_key.verify(checksum_list, &signature, false))
            .map_err(|error| {
                let message = format!("the signature of {CHECKSUM_LIST_FILE} is invalid: {error}");
                let hint = "check `inspan config get update.public-key`";
                Diagnostic::new(UPDATE_SIGNATURE_INVALID, message).with_hint(hint).into()
            })
    }

    /// Returns the content of the archive of `release`, and fails unless it matches the checksum.
    fn fetch_verified_archive(&self, release: &Release) -> Result<Vec<u8>> {
        let archive = self.fetch_file(&release.archive_name)?;
        if hex::encode(Sha256::digest(&archive)) != release.checksum {
            let message = format!("{} does not match its checksum; nothing was changed", release.archive_name);
            return Err(Diagnostic::new(UPDATE_CHECKSUM_MISMATCH, message).into());
        }
        Ok(archive)
    }

    fn fetch_file(&self, file_name: &str) -> Result<Vec<u8>> {
        let url_or_path = format!("{}/{file_name}", self.location.trim_end_matches('/'));
        if url_or_path.contains("://") {
            return Command::new("curl")
                .with_args(["--fail", "--silent", "--show-error", "--location", "--proto", "=https,file"])
                .with_args(["--", &url_or_path])
                .with_timeout(DOWNLOAD_TIMEOUT)
                .with_max_output_bytes(MAX_DOWNLOAD_BYTES)
                .capture_bytes();
        }
        let path = self.directories.expand_path(Path::new(&url_or_path));
        let mut content = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(MAX_DOWNLOAD_BYTES as u64).read_to_end(&mut content))
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(content)
    }
}

/// Replaces the running executable with the one in `archive`, and returns the path of the backup.
///
/// The replacement is atomic: the executable's path always names one complete version.
fn install_archive(release: &Release, archive: Vec<u8>) -> Result<PathBuf> {
    let executable = get_current_executable()?;
    let bin_directory = executable.parent().context("the executable's path has no parent directory")?;
    // A rename is atomic only within one file system.
    let staging_directory = TempDir::with_prefix_in(".inspan-", bin_directory)
        .with_context(|| format!("cannot write to {}", bin_directory.display()))?;
    Command::new("tar")
        .with_args(["-xzf", "-", "--no-same-owner", "--strip-components=1"])
        .with_working_directory(staging_directory.path())
        .with_stdin(archive)
        .run_checked()?;
    let new_executable = staging_directory.path().join("bin/inspan");
    verify_version(&new_executable, release)?;

    let backup_path = executable.with_extension("previous");
    let staged_backup_path = staging_directory.path().join("previous");
    std::fs::copy(&executable, &staged_backup_path)
        .and_then(|_| std::fs::rename(&staged_backup_path, &backup_path))
        .with_context(|| format!("cannot create the backup {}", backup_path.display()))?;

    File::open(&new_executable)?.sync_all()?;
    std::fs::rename(&new_executable, &executable)
        .and_then(|()| File::open(bin_directory)?.sync_all())
        .with_context(|| format!("cannot replace {}", executable.display()))?;

    let man_directory = bin_directory.with_file_name("share/man/man1");
    if man_directory.join("inspan.1").exists() {
        Command::new(&executable).with_args(["man", "--dir"]).with_arg(man_directory).run_checked()?;
    }
    Ok(backup_path)
}

/// Fails unless `executable` runs and reports the version of `release`.
fn verify_version(executable: &Path, release: &Release) -> Result<()> {
    let reported_version = Command::new(executable)
        .with_arg("--version")
        .capture_text()
        .context("the new release does not run on this system; nothing was changed")?;
    if reported_version != format!("inspan {}", release.version) {
        let message = format!("{} contains `{reported_version}`; nothing was changed", release.archive_name);
        return Err(Diagnostic::new(UPDATE_VERSION_MISMATCH, message).into());
    }
    Ok(())
}
