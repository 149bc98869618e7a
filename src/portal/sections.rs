//! The side bar's sections, and the tabs within each.

use super::Frame;

pub struct Section {
    pub label: &'static str,
    pub icon: &'static str,
    /// The side bar leads to the first. A section with only one shows none.
    pub tabs: Vec<Tab>,
}

pub struct Tab {
    pub label: &'static str,
    pub href: String,
    pub current: bool,
}

impl Section {
    pub fn href(&self) -> &str {
        self.tabs.first().map_or("", |tab| &tab.href)
    }

    pub fn is_current(&self) -> bool {
        self.tabs.iter().any(|tab| tab.current)
    }
}

impl Frame {
    pub fn sections(&self) -> Vec<Section> {
        let urls = self.urls;
        let section = |label, icon, tabs: Vec<(&'static str, String)>| Section {
            label,
            icon,
            tabs: tabs.into_iter().map(|(label, href)| Tab { label, href, current: false }).collect(),
        };
        let comparisons =
            vec![("All", urls.comparisons()), ("Run again", urls.definitions()), ("Scorers", urls.scorers())];
        let traffic = vec![("Overview", urls.traffic()), ("Requests", urls.requests()), ("Captured", urls.captures())];
        let mut sections = vec![
            section("Home", "home", vec![("Home", urls.home())]),
            section("Comparisons", "compare", comparisons),
            section("Test cases", "cases", vec![("All", urls.cases()), ("Datasets", urls.datasets())]),
            section("Releases", "release", vec![("All", urls.releases()), ("Configuration", urls.configuration())]),
            section("Traffic", "traffic", traffic),
            section("Connections", "plug", vec![("All", urls.connections())]),
            section("Settings", "settings", self.settings_tabs()),
        ];
        // Every address is under the home page's, which is current only on that page itself.
        let tabs = sections.iter_mut().flat_map(|section| &mut section.tabs);
        let here = if self.is_under(urls.compare()) { urls.comparisons() } else { self.path().to_owned() };
        let above = tabs.filter(|tab| here.starts_with(&tab.href) && (tab.href != urls.home() || tab.href == here));
        if let Some(nearest) = above.max_by_key(|tab| tab.href.len()) {
            nearest.current = true;
        }
        sections
    }

    pub fn section(&self) -> Option<Section> {
        self.sections().into_iter().find(Section::is_current)
    }

    fn settings_tabs(&self) -> Vec<(&'static str, String)> {
        let urls = self.urls;
        let tabs = [
            Some(("General", urls.settings())),
            Some(("Budget", urls.budget())),
            Some(("Members", urls.members())),
            Some(("Keys", urls.keys())),
            self.can_configure().then(|| ("Webhooks", urls.webhooks())),
            Some(("Environments", urls.environments())),
            Some(("Data", urls.data())),
            Some(("Archive", urls.archive())),
            self.can_manage().then(|| ("Audit log", urls.audit())),
        ];
        tabs.into_iter().flatten().collect()
    }
}
