//! The query parameters of each route. The comments on fields appear in the OpenAPI document.

use charthouse_core::{Kind, Name, Reference};

use super::{
    Problem, ProblemCode,
    query_string::{Parameter, ParameterValue, Query, parameter_name, queries},
};
use crate::analysis::install::Cluster;

/// The largest `limit` for types, search results, models and problems.
pub(crate) const MAX_PAGE_SIZE: usize = 1000;

queries! {
    struct ResolveQuery {
        /// `name` or `name:spec`
        #[param(value_type = String, example = "redis:~1.0")]
        r#ref: Reference,
    }

    struct DiffQuery {
        #[doc = "The old version, as a reference. A bare version number means exactly that \
                 version, if it exists"]
        #[param(value_type = String, example = "redis:1.0.0")]
        old: Reference,
        /// The new version, in the same form as `old`
        #[param(value_type = String, example = "redis:2.0.0")]
        new: Reference,
    }

    struct BundleQuery {
        /// A reference. Repeat the parameter to bundle several
        #[param(value_type = String, example = "redis:~1.0")]
        r#ref: Vec<Reference>,
    }

    struct TypesQuery {
        kind: Option<Kind>,
        keyword: Option<String>,
        #[param(format = Int32)]
        offset: Option<usize>,
        #[param(format = Int32)]
        limit: Option<usize> where 1..=1000,
    }

    #[derive(Clone, Default, PartialEq)]
    struct SearchQuery {
        /// The words to search for, or prefixes of them
        #[param(example = "redis")]
        q: Option<String>,
        kind: Option<Kind>,
        keyword: Option<String>,
        #[param(format = Int32)]
        offset: Option<usize>,
        #[param(format = Int32)]
        limit: Option<usize> where 1..=1000,
    }

    /// Selects a page of a type's versions, or of a version's dependents.
    struct VersionsQuery {
        #[param(format = Int32)]
        offset: Option<usize>,
        #[param(format = Int32, default = 10_000)]
        limit: Option<usize> where 1..=10_000,
    }

    struct DownloadQuery {
        /// Set this to false in a mirror or a check, so that its download is not counted
        count: Option<bool>,
    }

    struct ModelsQuery {
        /// Return only the model with this id, or the models with this name
        model: Option<String>,
        /// The number of items to skip
        offset: Option<usize>,
        /// The maximum number of items to return
        limit: Option<usize> where 1..=1000,
    }

    /// Says where a chart is installed. Each parameter means what the flag of `helm template` does.
    struct ClusterQuery {
        /// The name of the release
        release: Option<String>,
        /// The namespace of the release
        namespace: Option<String>,
        /// The version of Kubernetes. By default, every version that has schemas is checked
        #[param(example = "1.34")]
        kube: Option<String>,
        /// The APIs that the cluster has in addition, with commas between them
        #[param(example = "monitoring.coreos.com/v1")]
        apis: Option<String>,
    }

    struct MigrateQuery {
        /// Whether to return the values with the renames applied
        migrate: Option<bool>,
    }

    struct ValidateQuery {
        /// The id of a KCL schema or a CRD
        model: Option<String>,
    }

    struct SchemaQuery {
        /// The id of a KCL schema or a CRD
        model: Option<String>,
    }

    struct ProblemsQuery {
        /// Return only the findings for this type
        #[param(value_type = Option<String>)]
        name: Option<Name>,
        /// The number of items to skip
        offset: Option<usize>,
        /// The maximum number of items to return
        limit: Option<usize> where 1..=1000,
    }

    /// Selects a page of tags, as the OCI distribution spec defines it.
    struct TagsQuery {
        n: Option<u64>,
        last: Option<String>,
    }
}

impl ClusterQuery {
    pub(crate) fn cluster(self) -> Result<Cluster, Problem> {
        let version = self.kube.map(|text| text.parse()).transpose();
        let version = version.map_err(|invalid| {
            Problem::new(ProblemCode::InvalidRequest, format!("`kube`: {invalid}"))
        })?;
        let apis = self
            .apis
            .iter()
            .flat_map(|apis| apis.split(','))
            .map(str::to_owned);
        Ok(Cluster::new(
            self.release,
            self.namespace,
            version,
            apis.collect(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use charthouse_core::limits::LISTED_VERSIONS;

    use super::*;

    fn parsed<Q: Query>(text: &str) -> String {
        Q::parse(text).map_or_else(|problem| problem.detail, |query| query.to_query_string())
    }

    #[test]
    fn the_first_value_that_is_not_empty_counts_and_unknown_parameters_are_ignored() {
        let query = "kind=&kind=HELM&kind=jar&other=1&limit=5&keyword=a+b&offset=0&q=c";
        let expected = "q=c&offset=0&limit=5&kind=helm&keyword=a%20b";
        assert_eq!(parsed::<SearchQuery>(query), expected);
        assert_eq!(parsed::<ModelsQuery>("kind=jar&model=a"), "model=a");
    }

    #[test]
    fn a_reference_is_given_exactly_once() {
        for (query, expected) in [
            ("ref=a:1.0.0+b", "ref=a%3A1.0.0%2Bb"),
            ("ref=a:>=1+<2", "ref=a%3A%3E%3D1%20%3C2"),
            ("", "`ref` is missing; add ?ref=name:range"),
            ("ref=a&ref=a", "`ref` is repeated; give it only once"),
        ] {
            assert_eq!(parsed::<ResolveQuery>(query), expected);
        }
        assert_eq!(parsed::<BundleQuery>("ref=b&ref=a"), "ref=b&ref=a");
    }

    #[test]
    fn the_bounds_of_numbers_match_the_limits() {
        let message = |max| format!("`limit` must be a number from 1 to {max}");
        assert_eq!(parsed::<TypesQuery>("limit=0"), message(MAX_PAGE_SIZE));
        assert_eq!(parsed::<ModelsQuery>("limit=x"), message(MAX_PAGE_SIZE));
        assert_eq!(parsed::<VersionsQuery>("limit=0"), message(LISTED_VERSIONS));
        assert!(TypesQuery::parse("offset=4294967296").is_err());
        assert_eq!(parsed::<TagsQuery>("n=4294967296"), "n=4294967296");
    }
}
