//! The rules of a pull request's base branch, from its branch protection and from rulesets.

use serde::Deserialize;

use crate::forge::github::graphql::Connection;

/// Selects the rules about checks. Only an administrator can read `branchProtectionRule`, and `refUpdateRule` omits
/// what an administrator may bypass, so both are needed.
pub const CHECK_RULES_FRAGMENT: &str = "
fragment CheckRules on Ref {
  branchProtectionRule { requiresStatusChecks requiredStatusCheckContexts }
  refUpdateRule { requiredStatusCheckContexts }
  rules(first: 100) {
    nodes { type parameters { ... on RequiredStatusChecksParameters { requiredStatusChecks { context } } } }
  }
}";

/// Selects the rules about merge methods.
pub const MERGE_RULES_FRAGMENT: &str = "
fragment MergeRules on Ref {
  branchProtectionRule { requiresLinearHistory }
  refUpdateRule { requiresLinearHistory }
  rules(first: 100) { nodes { type parameters { ... on PullRequestParameters { allowedMergeMethods } } } }
}";

/// The result of either fragment.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BranchRules {
    branch_protection_rule: Option<BranchProtection>,
    ref_update_rule: Option<BranchProtection>,
    rules: Option<Connection<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BranchProtection {
    requires_status_checks: Option<bool>,
    required_status_check_contexts: Option<Vec<Option<String>>>,
    requires_linear_history: Option<bool>,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    rule_type: String,
    parameters: Option<RuleParameters>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RuleParameters {
    required_status_checks: Option<Vec<RequiredCheck>>,
    allowed_merge_methods: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct RequiredCheck {
    context: String,
}

impl BranchRules {
    /// Lists the names of the checks that must pass.
    pub fn list_required_checks(&self) -> Vec<&str> {
        let protection_names = self
            .iter_protections()
            .filter(|protection| protection.requires_status_checks != Some(false))
            .flat_map(|protection| protection.required_status_check_contexts.iter().flatten().flatten());
        let ruleset_checks =
            self.iter_parameters().flat_map(|parameters| parameters.required_status_checks.iter().flatten());
        protection_names.chain(ruleset_checks.map(|check| &check.context)).map(String::as_str).collect()
    }

    /// Returns whether a ruleset requires a workflow, which can be defined in another repository.
    pub fn requires_workflows(&self) -> bool {
        self.has_rule("WORKFLOWS")
    }

    /// Returns whether the rules allow `method`, which is `MERGE`, `SQUASH` or `REBASE`.
    pub fn allows_merge_method(&self, method: &str) -> bool {
        let requires_linear_history = self.has_rule("REQUIRED_LINEAR_HISTORY")
            || self.iter_protections().any(|protection| protection.requires_linear_history == Some(true));
        let mut method_lists =
            self.iter_parameters().filter_map(|parameters| parameters.allowed_merge_methods.as_ref());
        !(method == "MERGE" && requires_linear_history)
            && method_lists.all(|methods| methods.is_empty() || methods.iter().any(|allowed| allowed == method))
    }

    fn has_rule(&self, rule_type: &str) -> bool {
        self.rules.iter().flat_map(Connection::iter_nodes).any(|rule| rule.rule_type == rule_type)
    }

    fn iter_protections(&self) -> impl Iterator<Item = &BranchProtection> {
        self.branch_protection_rule.iter().chain(&self.ref_update_rule)
    }

    fn iter_parameters(&self) -> impl Iterator<Item = &RuleParameters> {
        self.rules.iter().flat_map(Connection::iter_nodes).filter_map(|rule| rule.parameters.as_ref())
    }
}
