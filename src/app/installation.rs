//! What the operator does to a whole installation: open it safely, back it up, restore it and move it.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use hmac::Mac;
use sqlx::migrate::MigrateError;
use switchproof_domain::digest::Digest;
use tempfile::NamedTempFile;

use super::team::restore::{RestoredKeys, end_old_credentials};
use crate::{
    provider::{KEY_FILE, Vault},
    store::{Db, demo, providers::key_check, runs, traffic::serving, transfer},
    system::Clock,
};

/// Says where an installation's data is.
pub struct Location<'a> {
    pub data_dir: &'a Path,
    pub database_url: Option<&'a str>,
}

/// Says where a database that is loaded comes from.
enum Origin {
    /// The original went on after the copy was taken.
    Backup(RestoredKeys),
    /// The original was stopped, so the copy misses nothing.
    StoppedInstallation,
}

impl Location<'_> {
    fn sqlite_file(&self) -> PathBuf {
        self.data_dir.join("switchproof.db")
    }

    pub fn existing_sqlite_file(&self) -> anyhow::Result<PathBuf> {
        let file = self.sqlite_file();
        ensure!(file.exists(), "there is no installation in {}; name it with --data-dir", self.data_dir.display());
        Ok(file)
    }

    pub fn create_data_dir(&self) -> anyhow::Result<()> {
        if self.data_dir.exists() {
            return Ok(());
        }
        let mut private_dir = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private_dir, 0o700);
        let created = private_dir.recursive(true).create(self.data_dir);
        // `compare` makes one inside its user's repository.
        let ignored = created.and_then(|()| fs::write(self.data_dir.join(".gitignore"), "*\n"));
        ignored.with_context(|| format!("cannot create {}", self.data_dir.display()))
    }

    async fn connect(&self) -> anyhow::Result<Db> {
        let db = match self.database_url {
            Some(url) => {
                // The URL is not quoted: it may hold a password.
                ensure!(url.starts_with("postgres"), "--database-url takes postgres://…; for SQLite, leave it out");
                Db::postgres(url).await
            }
            None => Db::sqlite(&self.sqlite_file()).await,
        };
        db.context("cannot open the database")
    }

    /// Makes the installation on the first start, and brings its database up to date on later ones.
    pub async fn open(&self) -> anyhow::Result<(Db, Vault)> {
        self.create_data_dir()?;
        let db = self.connect().await?;
        migrate(&db).await?;
        let vault = self.open_vault(&db).await?;
        Ok((db, vault))
    }

    async fn open_vault(&self, db: &Db) -> anyhow::Result<Vault> {
        let file = self.data_dir.join(KEY_FILE);
        let refusal = |fault: &str| {
            format!(
                "{} {fault} the key that this database's provider secrets are encrypted with. Copy {KEY_FILE} from \
                 the node that made the database. If it is lost, run `switchproof replace-key`.",
                file.display()
            )
        };
        let mut tx = db.write().await?;
        ensure!(file.exists() || key_check::fingerprint(&mut tx).await?.is_none(), refusal("is missing: it holds"));
        let vault = Vault::open(self.data_dir)?;
        let fingerprint = Digest::of(vault.mac("key check").finalize().into_bytes());
        key_check::record(&mut tx, fingerprint).await?;
        ensure!(key_check::fingerprint(&mut tx).await? == Some(fingerprint), refusal("is not"));
        tx.commit().await?;
        Ok(vault)
    }

    pub fn demo_manifest(&self) -> PathBuf {
        self.data_dir.join("demo.json")
    }

    /// Empties an earlier demo, and refuses anything else. The returned lock keeps a second demo out.
    pub async fn clear_for_demo(&self) -> anyhow::Result<File> {
        let not_a_demo = "holds data that is not a demo's, and the demo never touches that";
        let (dir, lock_file) = (self.data_dir.display(), self.data_dir.join("demo.lock"));
        let used = self.data_dir.join(KEY_FILE).exists() || self.sqlite_file().exists();
        ensure!(!used || lock_file.exists(), "{dir} {not_a_demo}; name an empty directory with --data-dir");
        self.create_data_dir()?;
        let lock = File::create(lock_file)?;
        lock.try_lock().with_context(|| format!("a demo is running in {dir}; stop it, or name another --data-dir"))?;
        let db = self.connect().await?;
        let mut tx = db.write().await?;
        let cleared = demo::reset(&mut tx).await?;
        tx.commit().await?;
        db.close().await;
        ensure!(cleared, "the database {not_a_demo}; name an empty one with --data-dir or --database-url");
        if self.demo_manifest().exists() {
            fs::remove_file(self.demo_manifest())?;
        }
        Ok(lock)
    }

    /// Makes this data directory's key, or a new one, the database's. Secrets sealed before cannot be read.
    pub async fn replace_key(&self) -> anyhow::Result<()> {
        if self.database_url.is_none() {
            self.existing_sqlite_file()?;
        }
        let db = self.connect().await?;
        migrate(&db).await?;
        let mut tx = db.write().await?;
        key_check::forget(&mut tx).await?;
        tx.commit().await?;
        db.close().await;
        self.open().await?.0.close().await;
        Ok(())
    }

    /// Writes one SQLite file, whichever database holds the data, while nodes go on running.
    pub async fn back_up(&self, file: &Path) -> anyhow::Result<()> {
        let partial = partial_file(file)?;
        if self.database_url.is_some() {
            let (source, target) = (self.connect().await?, Db::sqlite(partial.path()).await?);
            migrate(&target).await?;
            let copied = transfer::copy(&source, &target).await;
            target.close().await;
            copied?;
        } else {
            transfer::snapshot(&self.existing_sqlite_file()?, partial.path()).await?;
        }
        finish_file(partial, file)
    }

    /// Cancels the runs that were unfinished: the original went on with them, and their calls would be bought again.
    pub async fn restore(&self, backup: &Path, keys: RestoredKeys) -> anyhow::Result<()> {
        self.load(backup, Origin::Backup(keys)).await
    }

    /// This never overwrites: the data directory or PostgreSQL database must hold no installation.
    async fn load(&self, source: &Path, origin: Origin) -> anyhow::Result<()> {
        self.create_data_dir()?;
        let partial = if self.database_url.is_some() {
            NamedTempFile::new_in(self.data_dir)?
        } else {
            let log = self.data_dir.join("switchproof.db-wal");
            ensure!(!log.exists(), "{} holds an installation; restore into a new directory", self.data_dir.display());
            partial_file(&self.sqlite_file())?
        };
        // Every change is made to a copy, so that the source stays as it is.
        transfer::snapshot(source, partial.path())
            .await
            .with_context(|| format!("cannot read {}", source.display()))?;
        let copy = Db::sqlite(partial.path()).await?;
        let loaded = self.load_copy(&copy, origin).await;
        copy.close().await;
        loaded?;
        if self.database_url.is_some() { Ok(()) } else { finish_file(partial, &self.sqlite_file()) }
    }

    async fn load_copy(&self, copy: &Db, origin: Origin) -> anyhow::Result<()> {
        migrate(copy).await?;
        if let Origin::Backup(keys) = origin {
            let (mut tx, now) = (copy.write().await?, Clock::default().now());
            runs::cancel_unfinished(&mut tx, now).await?;
            end_old_credentials(&mut tx, keys, now).await?;
            tx.commit().await?;
        }
        if self.database_url.is_some() {
            let target = self.connect().await?;
            migrate(&target).await?;
            transfer::copy(copy, &target).await?;
        }
        Ok(())
    }

    /// Copies the data directory's SQLite database into PostgreSQL, and leaves the file as it is.
    pub async fn move_to_postgres(&self) -> anyhow::Result<()> {
        let file = self.existing_sqlite_file()?;
        let source = Db::sqlite(&file).await?;
        let running = serving::oldest_served(&mut source.read().await?, Clock::default().now()).await?.is_some();
        source.close().await;
        ensure!(
            !running,
            "Switchproof is running on this data directory; stop it first, or its next writes would be left behind"
        );
        self.load(&file, Origin::StoppedInstallation).await
    }
}

/// Whatever `serve` or `compare` has opened may hold real work from then on, so the demo no longer empties it.
pub(super) async fn keep_from_demo(db: &Db) -> anyhow::Result<()> {
    let mut tx = db.write().await?;
    demo::unmark(&mut tx).await?;
    Ok(tx.commit().await?)
}

async fn migrate(db: &Db) -> anyhow::Result<()> {
    db.migrate().await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => anyhow!(
            "A newer version of Switchproof has used this database, so this one ({}) left it untouched. \
             Upgrade, or restore a backup from before.",
            env!("CARGO_PKG_VERSION")
        ),
        error => anyhow!(error).context("cannot bring the database up to date"),
    })
}

/// Starts a file that only its owner can read, and that gets its name only once it is whole.
fn partial_file(file: &Path) -> anyhow::Result<NamedTempFile> {
    ensure!(!file.exists(), "{} already exists, and is never overwritten; choose a new place", file.display());
    let file = std::path::absolute(file)?;
    NamedTempFile::new_in(file.parent().unwrap_or(&file)).with_context(|| format!("cannot write {}", file.display()))
}

fn finish_file(partial: NamedTempFile, file: &Path) -> anyhow::Result<()> {
    partial.as_file().sync_all()?;
    partial.persist_noclobber(file)?;
    Ok(())
}
