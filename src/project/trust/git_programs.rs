//! The review of a repository's git hooks, signing settings, drivers and fetch programs, and those of its submodules.

use std::path::Path;

use crate::common::error::Result;
use crate::context::app::AppContext;
use crate::context::git_approvals::{find_approved_text, insert_approvals};
use crate::git::approval::ProgramContent;
use crate::project::Project;
use crate::project::trust::ReviewedFile;

/// A snapshot of the git programs that apply in one checkout.
pub struct GitProgramReview {
    entries: Vec<(ProgramContent, ReviewedFile)>,
}

impl GitProgramReview {
    /// Reviews the programs of the checkout at `directory`, which is the git directory if the project has no checkout.
    pub fn load_for_checkout(app: &AppContext, project: &Project, directory: &Path) -> Result<Self> {
        let repository = project.open_git(app)?;
        let mut repositories = vec![repository.clone()];
        if directory != project.common_dir {
            let checkout = repository.open_checkout(directory)?;
            repositories = checkout.open_nested_repositories()?;
            repositories.insert(0, checkout);
        }
        let mut entries: Vec<(ProgramContent, ReviewedFile)> = Vec::new();
        for git in &repositories {
            for content in git.list_program_contents()? {
                if entries.iter().all(|(other, _)| *other != content) {
                    let approved_text = find_approved_text(&app.state_db, &project.id, &content.name)?;
                    let ProgramContent { name, digest, text } = content.clone();
                    let file =
                        ReviewedFile::new(&name, text, digest, git.is_approved(&content), approved_text.as_deref());
                    entries.push((content, file));
                }
            }
        }
        Ok(Self { entries })
    }

    /// Iterates over the settings and the files.
    pub fn iter_files(&self) -> impl Iterator<Item = &ReviewedFile> {
        self.entries.iter().map(|(_, file)| file)
    }

    /// Approves the versions in this snapshot, even if they have changed since it was loaded.
    pub fn approve_contents(&self, app: &AppContext, project: &Project) -> Result<()> {
        insert_approvals(&app.state_db, &project.id, self.entries.iter().map(|(content, _)| content))
    }
}
