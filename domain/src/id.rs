//! Identifiers: a prefix that names the kind, then twelve letters and digits.

use std::{collections::BTreeSet, fmt, str::FromStr};

use rand::{Rng, RngExt};

use crate::refusal::Refusal;

const LENGTH: usize = 12;
/// The letters that are easy to misread are left out.
const ALPHABET: &[u8] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Leaves 40 random bits to tell neighbours apart. Two ids of different batches agree no more often than any two.
const SHARED_BY_NEIGHBOURS: usize = 4;

pub trait Id: Copy + Ord {
    fn from_body(body: [u8; LENGTH]) -> Self;

    fn generate(rng: &mut impl Rng) -> Self {
        Self::from_body(random_body(rng))
    }

    /// Makes ids that sort side by side, so that rows which are added together land on the same pages of an index.
    fn neighbours(count: usize, rng: &mut impl Rng) -> BTreeSet<Self> {
        let (first, mut ids) = (random_body(rng), BTreeSet::new());
        while ids.len() < count {
            let mut body = random_body(rng);
            body[..SHARED_BY_NEIGHBOURS].copy_from_slice(&first[..SHARED_BY_NEIGHBOURS]);
            ids.insert(Self::from_body(body));
        }
        ids
    }
}

fn random_body(rng: &mut impl Rng) -> [u8; LENGTH] {
    std::array::from_fn(|_| ALPHABET[rng.random_range(0..ALPHABET.len())])
}

fn parse(text: &str, prefix: &str) -> Result<[u8; LENGTH], Refusal> {
    text.strip_prefix(prefix)
        .and_then(|body| <[u8; LENGTH]>::try_from(body.as_bytes()).ok())
        .filter(|body| body.iter().all(u8::is_ascii_alphanumeric))
        .ok_or_else(|| Refusal::invalid(format!("This id must be {prefix} followed by {LENGTH} letters and digits.")))
}

macro_rules! ids {
    ($($name:ident $prefix:literal,)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; LENGTH]);

        impl Id for $name {
            fn from_body(body: [u8; LENGTH]) -> Self {
                Self(body)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{}{}", $prefix, String::from_utf8_lossy(&self.0))
            }
        }

        impl FromStr for $name {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                parse(text, $prefix).map(Self)
            }
        }

        written_as_string!($name, concat!("^", $prefix, "[0-9A-Za-z]{12}$"));
        stored_as!($name, String, |id| id.to_string(), |text| Ok(text.parse()?));
    )*};
}

ids! {
    OrgId "org_",
    WorkspaceId "t_",
    ApplicationId "app_",
    GatewayId "gw_",
    EnvironmentId "env_",
    UserId "usr_",
    InvitationId "inv_",
    KeyId "key_",
    AuditId "aud_",
    WebhookId "hook_",
    DeliveryId "msg_",
    NodeId "node_",
    ConnectionId "conn_",
    ReleaseId "rel_",
    RolloutId "roll_",
    CaseId "tcase_",
    ContentId "cobj_",
    DatasetId "ds_",
    ScorerId "scr_",
    ComparisonId "cmp_",
    DefinitionId "cdef_",
    RunId "crun_",
    ShortlistId "csl_",
    DecisionId "cdec_",
    AllocationId "alloc_",
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn no_id_of_another_batch_sorts_between_neighbours() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let (one, other) = (CaseId::neighbours(500, &mut rng), CaseId::neighbours(500, &mut rng));
        assert_eq!((one.len(), other.len()), (500, 500));
        assert!(one.last() < other.first() || other.last() < one.first());
    }
}
