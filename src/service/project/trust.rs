//! Shows, grants, lists and revokes the user's approval of a repository's scripts and git programs.

use std::path::Path;

use serde::Serialize;

use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::config::repository::RepositoryConfig;
use crate::config::scripts::Script;
use crate::context::app::AppContext;
use crate::context::events::record_event;
use crate::context::git_approvals::find_latest_approval;
use crate::project::Project;
use crate::project::trust::git_programs::GitProgramReview;
use crate::project::trust::{ReviewedFile, TrustReview, TrustStatus, delete_approval, find_config_approval};
use crate::service::authorization::UserOnlyOperation;
use crate::service::context::RequestContext;
use crate::service::script::definitions::report_config_warnings;
use crate::workspace::Workspace;

/// A project's name, and whether all of its repository's scripts may run.
#[derive(Serialize)]
pub struct ProjectTrust {
    pub project: Name,
    #[serde(rename = "trusted")]
    pub is_trusted: bool,
}

/// The files that a repository supplies, and whether each is approved.
#[derive(Serialize)]
pub struct TrustReport {
    #[serde(flatten)]
    pub trust: ProjectTrust,
    /// `None` if the repository has nothing that needs approval.
    #[serde(rename = "verdict")]
    pub status: Option<TrustStatus>,
    pub files: Vec<ReviewedFile>,
}

impl TrustReport {
    fn new(project: Name, files: Vec<ReviewedFile>) -> Self {
        let status = get_overall_status(&files);
        Self { trust: ProjectTrust { project, is_trusted: status == Some(TrustStatus::Trusted) }, status, files }
    }
}

/// Returns the status of the first unapproved file, `Trusted` if there is none, or `None` if `files` is empty.
fn get_overall_status(files: &[ReviewedFile]) -> Option<TrustStatus> {
    let unapproved_file = files.iter().find(|file| file.status != TrustStatus::Trusted);
    unapproved_file.or(files.first()).map(|file| file.status)
}

/// A snapshot of everything in one checkout that needs approval.
struct CheckoutReview {
    scripts: Option<TrustReview>,
    git_programs: GitProgramReview,
}

impl CheckoutReview {
    fn load_for_checkout(
        app: &AppContext,
        project: &Project,
        config: Option<&RepositoryConfig>,
        directory: &Path,
    ) -> Result<Self> {
        let scripts = config.map(|config| TrustReview::load_for_scripts(app, project, config, &Script::ALL, directory));
        Ok(Self {
            scripts: scripts.transpose()?,
            git_programs: GitProgramReview::load_for_checkout(app, project, directory)?,
        })
    }

    /// Lists the config and its scripts, and then the git programs. A file that both name is listed once.
    fn list_files(&self) -> Vec<ReviewedFile> {
        let mut files: Vec<ReviewedFile> = self.scripts.iter().flat_map(TrustReview::iter_files).cloned().collect();
        for file in self.git_programs.iter_files() {
            match files.iter_mut().find(|other| other.path == file.path && other.text == file.text) {
                Some(other) if other.status == TrustStatus::Trusted => *other = file.clone(),
                Some(_) => {}
                None => files.push(file.clone()),
            }
        }
        files
    }
}

/// Reviews the repository's config, with the files of a workspace or, for `None`, of the primary checkout.
pub fn show_trust(context: &RequestContext, workspace_name: Option<&str>) -> Result<TrustReport> {
    let project = context.resolve_project()?;
    let files = load_review(context, &project, workspace_name)?.list_files();
    Ok(TrustReport::new(project.name, files))
}

/// The result of [`plan_trust_approval`].
pub enum TrustApprovalPlan {
    /// The repository has no config and no git program.
    NothingToApprove(TrustReport),
    /// The user must confirm these files.
    Pending(Box<PendingApproval>),
}

/// The exact file versions that the user is asked to approve.
pub struct PendingApproval {
    pub project: Project,
    pub files: Vec<ReviewedFile>,
    review: CheckoutReview,
}

/// The response of [`execute_trust_approval`].
#[derive(Serialize)]
pub struct TrustApprovalResponse {
    #[serde(flatten)]
    pub trust: ProjectTrust,
    /// The paths of the approved files, and the names of the approved git settings.
    pub files: Vec<String>,
}

/// Takes a snapshot of the files that [`show_trust`] reports, for the user to approve. It is refused to agents.
pub fn plan_trust_approval(context: &RequestContext, workspace_name: Option<&str>) -> Result<TrustApprovalPlan> {
    context.require_user(UserOnlyOperation::TrustRepository)?;
    let project = context.resolve_project()?;
    let review = load_review(context, &project, workspace_name)?;
    let files = review.list_files();
    Ok(if files.is_empty() {
        TrustApprovalPlan::NothingToApprove(TrustReport::new(project.name, files))
    } else {
        TrustApprovalPlan::Pending(Box::new(PendingApproval { project, files, review }))
    })
}

/// Approves the snapshot in `approval`, even if the files have changed since. It is refused to agents.
pub fn execute_trust_approval(context: &RequestContext, approval: PendingApproval) -> Result<TrustApprovalResponse> {
    context.require_user(UserOnlyOperation::TrustRepository)?;
    let app = context.get_app()?;
    let PendingApproval { project, files, review } = approval;
    if let Some(scripts) = &review.scripts {
        scripts.approve_files(app, &project)?;
    }
    review.git_programs.approve_contents(app, &project)?;
    let files: Vec<String> = files.into_iter().map(|file| file.path).collect();
    record_event(app, &project.id, "trust.allowed", project.name.as_str(), files.first().map_or("", String::as_str));
    if review.git_programs.iter_files().next().is_some() {
        install_hooks_in_workspaces(app, &project)?;
    }
    Ok(TrustApprovalResponse { trust: ProjectTrust { project: project.name, is_trusted: true }, files })
}

/// Gives the existing workspaces the approved hooks that only the primary checkout has.
fn install_hooks_in_workspaces(app: &AppContext, project: &Project) -> Result<()> {
    let git = project.open_git(app)?;
    for workspace in Workspace::list_for_project(app, project)? {
        // A workspace can lack its checkout. The next operation in it reports any other failure.
        if let Err(error) = git.open_checkout(&workspace.path).and_then(|checkout| checkout.install_ignored_hooks()) {
            log::debug!("cannot install the hooks of {}: {error:#}", workspace.name);
        }
    }
    Ok(())
}

/// The project whose approval is to be revoked.
pub struct TrustRevocationPlan {
    pub project: Project,
}

/// The response of [`execute_trust_revocation`].
#[derive(Serialize)]
pub struct TrustRevocationResponse {
    pub trust: ProjectTrust,
    pub was_approved: bool,
}

/// Resolves the project whose approval is to be revoked.
pub fn plan_trust_revocation(context: &RequestContext) -> Result<TrustRevocationPlan> {
    Ok(TrustRevocationPlan { project: context.resolve_project()? })
}

/// Deletes the project's approval. Scripts that are running are not stopped.
pub fn execute_trust_revocation(
    context: &RequestContext,
    plan: TrustRevocationPlan,
) -> Result<TrustRevocationResponse> {
    let was_approved = delete_approval(context.get_app()?, &plan.project)?;
    Ok(TrustRevocationResponse { trust: ProjectTrust { project: plan.project.name, is_trusted: false }, was_approved })
}

/// One entry of [`list_approvals`].
#[derive(Serialize)]
pub struct ApprovalListEntry {
    #[serde(flatten)]
    pub trust: ProjectTrust,
    #[serde(rename = "verdict")]
    pub status: TrustStatus,
    /// The path of the approved config file, or else the name of the git program that was approved last.
    pub file: String,
    pub approved_at: Time,
}

/// Lists the projects that have an approval, each with the current status of its primary checkout.
pub fn list_approvals(context: &RequestContext) -> Result<Vec<ApprovalListEntry>> {
    let app = context.get_app()?;
    let mut entries = Vec::new();
    for project in Project::list_all(app)? {
        let config_approval =
            find_config_approval(app, &project)?.map(|approval| (approval.file, approval.approved_at));
        let has_config_approval = config_approval.is_some();
        let git_approval = find_latest_approval(&app.state_db, &project.id)?;
        let Some((file, approved_at)) = config_approval.or(git_approval) else { continue };
        let status = match RepositoryConfig::load_from_checkout(&project.root) {
            Ok(config) if config.is_some() || !has_config_approval => {
                let review = CheckoutReview::load_for_checkout(app, &project, config.as_ref(), &project.root);
                review.ok().and_then(|review| get_overall_status(&review.list_files()))
            }
            Ok(_) | Err(_) => None,
        };
        let status = status.unwrap_or(TrustStatus::Changed);
        let trust = ProjectTrust { project: project.name, is_trusted: status == TrustStatus::Trusted };
        entries.push(ApprovalListEntry { trust, status, file, approved_at });
    }
    Ok(entries)
}

/// Reviews the scripts and the git programs of a workspace or, for `None`, of the primary checkout.
fn load_review(context: &RequestContext, project: &Project, workspace_name: Option<&str>) -> Result<CheckoutReview> {
    let config = RepositoryConfig::load_from_checkout(&project.root)?;
    if let Some(config) = &config {
        report_config_warnings(context, config);
    }
    let directory = match workspace_name {
        Some(_) => &context.resolve_live_workspace(workspace_name)?.path,
        None => &project.root,
    };
    CheckoutReview::load_for_checkout(context.get_app()?, project, config.as_ref(), directory)
}
