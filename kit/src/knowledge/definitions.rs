use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind as Kind;
use schemars::JsonSchema;
use serde_json::Value;

use super::DefinitionName;
use crate::types::text::abbreviate;
use crate::{Error, Json, Result};

/// A validator explains why each choice of a schema failed, and within that each of its choices.
/// Where they recurse, the explanation multiplies with every level of the data.
const EXPLAINED_DEPTH: usize = 4;

/// A kind of entity: its name, and the JSON Schema that its data keeps to. `T` is that data in Rust.
pub struct EntityDefinition<T = Value> {
    name: DefinitionName,
    description: String,
    schema: Json,
    validator: Arc<jsonschema::Validator>,
    data: PhantomData<fn() -> T>,
}

impl<T> EntityDefinition<T> {
    /// Checks that `schema` is a JSON Schema. It may refer to its own parts, and to nothing else:
    /// no file is read and no URL fetched. Formats such as `email` are checked too.
    pub fn new(name: DefinitionName, description: impl Into<String>, schema: Json) -> Result<Self> {
        let validator =
            jsonschema::options().offline().should_validate_formats(true).build(schema.value());
        let validator =
            validator.map_err(|cause| Error::invalid(format_args!("schema of `{name}`"), cause))?;
        Ok(Self {
            name,
            description: description.into(),
            schema,
            validator: validator.into(),
            data: PhantomData,
        })
    }

    /// The definition whose schema is that of `T`.
    pub fn of_type(name: DefinitionName, description: impl Into<String>) -> Result<Self>
    where
        T: JsonSchema,
    {
        Self::new(name, description, Json::new(schemars::schema_for!(T))?)
    }

    /// Its name.
    pub fn name(&self) -> &DefinitionName {
        &self.name
    }

    /// What it is, for a person or a model.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Its schema, such as for a tool's parameters.
    pub fn schema(&self) -> &Json {
        &self.schema
    }

    /// Fails with [`Error::Invalid`] unless `data` keeps to the schema. The text has the path of
    /// the first value that does not, and leaves the value out.
    pub fn validate(&self, data: &Json) -> Result<()> {
        if self.validator.is_valid(data.value()) {
            return Ok(());
        }
        if self.has_recursive_choices() && nests_deeper(data.value(), EXPLAINED_DEPTH) {
            let reason = "does not keep to the schema, and nests too deep to say where";
            return Err(Error::invalid(format_args!("`{}`", self.name), reason));
        }
        self.validator.validate(data.value()).map_err(|fault| {
            let path = fault.instance_path().to_string();
            let path = if path.is_empty() { "/" } else { &path };
            // Keys are the data's own text, of any length.
            let path = fmt::from_fn(|f| {
                abbreviate(path, f, |head, f| write!(f, "{}", head.escape_debug()))
            });
            let reason = match fault.kind() {
                Kind::AdditionalProperties { .. }
                | Kind::UnevaluatedProperties { .. }
                | Kind::PropertyNames { .. } => {
                    "has a property that the schema does not allow".to_owned()
                }
                _ => fault.masked().to_string(),
            };
            Error::invalid(format_args!("`{}` at `{path}`", self.name), reason)
        })
    }

    fn has_recursive_choices(&self) -> bool {
        let has = |words: &[&str]| words.iter().any(|word| self.schema.as_text().contains(word));
        has(&["\"oneOf\"", "\"anyOf\""])
            && has(&["\"$ref\"", "\"$dynamicRef\"", "\"$recursiveRef\""])
    }
}

fn nests_deeper(value: &Value, depth: usize) -> bool {
    let is_too_deep = |inner| depth == 0 || nests_deeper(inner, depth - 1);
    match value {
        Value::Array(items) => items.iter().any(is_too_deep),
        Value::Object(members) => members.values().any(is_too_deep),
        _ => false,
    }
}

impl<T> Clone for EntityDefinition<T> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            description: self.description.clone(),
            schema: self.schema.clone(),
            validator: self.validator.clone(),
            data: PhantomData,
        }
    }
}

impl<T> fmt::Debug for EntityDefinition<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EntityDefinition").field("name", &self.name).finish_non_exhaustive()
    }
}
