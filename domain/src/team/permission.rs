//! The permissions, each with its spelling and its meaning.

/// A spelling is a `tt`, since the schema's derive does not see a rename that arrives as a `literal`.
macro_rules! permissions {
    ($($name:ident $spelling:tt $meaning:literal,)*) => {
        words! {
            pub enum Permission { $(#[serde(rename = $spelling)] #[strum(serialize = $spelling)] $name,)* }
        }

        impl Permission {
            /// Returns the words that complete "Its holder may …".
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)* }
            }
        }
    };
}

permissions! {
    ComparisonsRun "comparisons.run" "read comparisons and their results",
    MetadataRead "metadata.read" "see cases, connections, releases and traffic",
    CostRead "cost.read" "see prices and spend",
    ComparisonsReview "comparisons.review" "record verdicts and decisions",
    TestsRun "tests.run" "add cases, and create, start and cancel comparisons",
    ConfigWrite "config.write" "change connections, drafts and budgets",
    ReleasesDeploy "releases.deploy" "create, deploy and roll back releases",
    MembersManage "members.manage" "manage people and their grants",
    ContentRead "content.read" "read prompts, answers, labels and notes",
}
