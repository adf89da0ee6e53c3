//! Packages from PyPI and conda-forge, pinned by SHA-256.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Cache, Key, files_under, progress, run};

/// A wheel on PyPI. pip fetches it, so the user's index, proxy and certificate settings apply.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wheel {
    pub name: String,
    pub version: String,
    pub sha256: String,
    /// The size of the download, for its progress bar.
    pub bytes: u64,
    /// Only paths that start with one of these are unpacked.
    pub keep: Vec<String>,
}

impl Wheel {
    pub fn key(&self) -> Key {
        self.keep.iter().fold(Key::default().with(&self.sha256), Key::with)
    }

    /// The folder that holds the kept files, fetched on first use.
    pub fn fetch(&self, cache: &Cache) -> Result<PathBuf> {
        cache.entry("wheel", &self.key(), |folder| self.unpack_into(folder))
    }

    pub fn unpack_into(&self, folder: &Path) -> Result<()> {
        let scratch = tempfile::tempdir_in(folder)?;
        let file = self.download(scratch.path()).with_context(|| format!("cannot fetch {} from PyPI", self.name))?;
        let _unpacking = progress::spinner(&format!("Unpacking {}", self.name));
        let bytes = fs::read(file)?;
        verify(&self.name, &bytes, &self.sha256)?;
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        for index in 0..archive.len() {
            let mut member = archive.by_index(index)?;
            let Some(path) = member.enclosed_name() else { continue };
            if member.is_file() && self.keep.iter().any(|kept| path.to_string_lossy().starts_with(kept)) {
                let path = folder.join(path);
                fs::create_dir_all(path.parent().unwrap_or(folder))?;
                io::copy(&mut member, &mut File::create(path)?)?;
            }
        }
        Ok(())
    }

    fn download(&self, scratch: &Path) -> Result<PathBuf> {
        let pip = || {
            let mut command = Command::new("python3");
            command.args(["-m", "pip"]);
            command
        };
        ensure!(
            run(pip().arg("--version")).is_ok(),
            "Python's pip is missing; install it (python3-pip on Debian, Ubuntu and Fedora) and run again"
        );
        let saved = scratch.join("saved");
        let mut download = pip();
        // Nothing in the wheel runs under Python, so ask for one file whatever Python is installed.
        download
            .args(["download", "--no-deps", "--no-cache-dir", "--only-binary=:all:"])
            .args(["--platform=manylinux2014_x86_64", "--python-version=3.11", "--dest"])
            .arg(&saved)
            .arg("--")
            .arg(format!("{}=={}", self.name, self.version))
            .env("TMPDIR", scratch);
        let bar = progress::bytes(&format!("Fetching {} {}", self.name, self.version), self.bytes);
        std::thread::scope(|scope| {
            let pip = scope.spawn(|| run(&mut download));
            while !pip.is_finished() {
                let files = files_under(scratch).unwrap_or_default();
                let sizes = files.iter().filter_map(|file| Some(file.metadata().ok()?.len()));
                bar.set_position(sizes.max().unwrap_or(0));
                std::thread::sleep(Duration::from_millis(100));
            }
            pip.join().expect("running a command does not panic")
        })?;
        files_under(&saved)?.pop().context("pip saved no file")
    }
}

/// A `.conda` file of conda-forge's linux-64 folder.
pub struct CondaPackage {
    pub file: &'static str,
    pub sha256: &'static str,
}

impl CondaPackage {
    pub fn unpack_into(&self, folder: &Path) -> Result<()> {
        let bytes = self.download().with_context(|| format!("cannot fetch {} from conda-forge", self.file))?;
        verify(self.file, &bytes, self.sha256)?;
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        let payload = archive.by_name(&format!("pkg-{}.tar.zst", self.file.trim_end_matches(".conda")))?;
        Ok(tar::Archive::new(zstd::Decoder::new(payload)?).unpack(folder)?)
    }

    fn download(&self) -> Result<Vec<u8>> {
        let channel = Channel::from_name("conda-forge", &ChannelConfig::default_with_root_dir(PathBuf::new()));
        let url = channel.platform_url(Subdir::Linux64).join(self.file)?;
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, which a public file pinned by hash does not need"
        )]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let agent = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_global(Some(Duration::from_secs(900)));
        let body = agent.build().new_agent().get(url.as_str()).call()?.into_body();
        let bar = progress::bytes(&format!("Fetching {}", self.file), body.content_length().unwrap_or(0));
        let mut bytes = Vec::new();
        bar.wrap_read(body.into_reader()).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn verify(name: &str, bytes: &[u8], pinned: &str) -> Result<()> {
    let actual = hex::encode(Sha256::digest(bytes));
    ensure!(
        actual.eq_ignore_ascii_case(pinned),
        "the download of {name} has SHA-256 {actual}, not the pinned {pinned}; check your package mirror"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_changed_download_is_refused() {
        let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert!(super::verify("p", b"abc", abc).is_ok());
        assert!(super::verify("p", b"abd", abc).unwrap_err().to_string().contains("not the pinned"));
    }
}
