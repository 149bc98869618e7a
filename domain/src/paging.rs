//! How every list is paged.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{
    IntoParams, PartialSchema, ToSchema,
    openapi::{ArrayBuilder, ObjectBuilder, Ref, RefOr, Schema, Type, schema::SchemaType},
};

const DEFAULT_LIMIT: u32 = 50;
const HIGHEST_LIMIT: u32 = 200;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next_cursor` of the page before.
    pub cursor: Option<u32>,
    /// This counts how many items a page holds: 50 unless given, and never more than 200.
    #[serde(default, deserialize_with = "within_bounds")]
    pub limit: Option<u32>,
}

fn within_bounds<'de, D: Deserializer<'de>>(asked: D) -> Result<Option<u32>, D::Error> {
    Ok(Option::<u32>::deserialize(asked)?.map(|limit| limit.clamp(1, HIGHEST_LIMIT)))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// This is null on the last page.
    pub next_cursor: Option<u32>,
}

impl<T: ToSchema> PartialSchema for Page<T> {
    fn schema() -> RefOr<Schema> {
        let items = ArrayBuilder::new().items(Ref::from_schema_name(T::name()));
        let cursor = ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::Integer, Type::Null]));
        let page = ObjectBuilder::new().property("items", items).required("items");
        page.property("next_cursor", cursor.description(Some("Null on the last page."))).required("next_cursor").into()
    }
}

/// This is written out because the derived one refers to `T` and leaves it out of the document.
impl<T: ToSchema> ToSchema for Page<T> {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        schemas.push((T::name().into_owned(), T::schema()));
        T::schemas(schemas);
    }
}

impl Paging {
    /// Asks for a whole list: one that must be complete, or that cannot grow long.
    pub const ALL: Self = Self::first(u32::MAX);
    pub const LONGEST_PAGE: Self = Self::first(HIGHEST_LIMIT);

    pub const fn first(limit: u32) -> Self {
        Self { cursor: None, limit: Some(limit) }
    }

    pub fn size(self) -> u32 {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    /// Returns how many items to read: one more than a page holds, which tells whether another page follows.
    pub fn fetch(self) -> i64 {
        i64::from(self.size()) + 1
    }

    pub fn offset(self) -> i64 {
        self.cursor.unwrap_or(0).into()
    }

    /// Makes the page from items that were read with [`Self::fetch`] and [`Self::offset`].
    pub fn page<T>(self, mut items: Vec<T>) -> Page<T> {
        let more = items.len() > self.size() as usize;
        items.truncate(self.size() as usize);
        Page { items, next_cursor: more.then(|| self.cursor.unwrap_or(0).saturating_add(self.size())) }
    }

    /// Cuts the page out of a list that is already in memory.
    pub fn slice<T>(self, all: impl IntoIterator<Item = T>) -> Page<T> {
        self.page(all.into_iter().skip(self.offset() as usize).take(self.fetch() as usize).collect())
    }
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}
