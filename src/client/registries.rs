//! Which registry a command, or a reference's prefix, means.

use std::{cell::RefCell, collections::HashMap, env, path::Path, rc::Rc};

use anyhow::{Context, Result};

use super::{Access, Config, Location, Registry};
use crate::{
    domain::Reference,
    history::{self, settings::SETTINGS_FILE},
};

/// Opens each registry once, when it is first needed.
pub(crate) struct Registries {
    flag: Option<String>,
    is_offline: bool,
    opened: RefCell<HashMap<String, Rc<dyn Registry>>>,
    prefixes: RefCell<HashMap<String, Rc<dyn Registry>>>,
}

impl Registries {
    pub(crate) fn new(flag: Option<String>, is_offline: bool) -> Self {
        Self {
            flag,
            is_offline,
            opened: RefCell::default(),
            prefixes: RefCell::default(),
        }
    }

    /// The name or location of the registry to ask, if anything says which.
    pub(crate) fn choice(&self) -> Result<Option<String>> {
        match self.flag.clone().or_else(enclosing) {
            None => Ok(Config::read()?.default),
            found => Ok(found),
        }
    }

    pub(crate) fn chosen(&self) -> Result<Rc<dyn Registry>> {
        self.open(self.choice()?.as_deref().unwrap_or("."))
    }

    /// The chosen registry's files, for a command that needs more than answers.
    pub(crate) fn chosen_local(&self) -> Result<super::Local> {
        let (location, access) = self.locate(self.choice()?.as_deref().unwrap_or("."))?;
        super::open_local(&location, &access)
    }

    /// The registry that `text` names, if it is a server.
    pub(crate) fn server(&self, text: &str) -> Result<Option<super::Remote>> {
        let (location, access) = self.locate(text)?;
        match Location::parse(&location)? {
            Location::Server(url) => super::Remote::new(url, &access).map(Some),
            _ => Ok(None),
        }
    }

    pub(crate) fn of(&self, reference: &Reference) -> Result<(Rc<dyn Registry>, Reference)> {
        let mut reference = reference.clone();
        let Some(prefix) = reference.registry.take() else {
            return Ok((self.chosen()?, reference));
        };
        if let Some(known) = self.prefixes.borrow().get(&prefix) {
            return Ok((known.clone(), reference));
        }
        // A named registry does not wait for a default one that has nothing to do with it.
        let may_be_own = self.flag.is_some()
            || enclosing().is_some()
            || (self.choice()?.is_some() && Config::read()?.named(&prefix).is_err());
        let registry = match may_be_own.then(|| self.chosen()) {
            Some(Ok(own)) if own.is_called(&prefix) => own,
            // The prefix may be the name of the registry that can't be read.
            Some(Err(cause)) => self.open(&prefix).map_err(|error| {
                error.context(format!("the default registry can't be read ({cause:#})"))
            })?,
            _ => self.open(&prefix)?,
        };
        self.prefixes.borrow_mut().insert(prefix, registry.clone());
        Ok((registry, reference))
    }

    fn open(&self, text: &str) -> Result<Rc<dyn Registry>> {
        if let Some(registry) = self.opened.borrow().get(text) {
            return Ok(registry.clone());
        }
        let (location, access) = self.locate(text)?;
        let registry: Rc<dyn Registry> = super::open(&location, &access)?.into();
        self.opened
            .borrow_mut()
            .insert(text.to_owned(), registry.clone());
        Ok(registry)
    }

    fn locate(&self, text: &str) -> Result<(String, Access)> {
        let config = Config::read()?;
        let variable = |name: &str| env::var(name).ok().filter(|it| !it.is_empty());
        let is_there =
            |location: &str| location.trim_end_matches('/') == text.trim_end_matches('/');
        let named = (config.registries.get(text))
            .or_else(|| config.registries.values().find(|it| is_there(&it.location)));
        let is_a_word = matches!(Location::parse(text)?, Location::Path(_)) && !text.contains('/');
        if is_a_word && !Path::new(text).exists() {
            config
                .named(text)
                .with_context(|| format!("{text} is not a registry"))?;
        }
        let token = match named {
            Some(named) => named
                .token
                .clone()
                .or_else(|| variable(named.token_env.as_ref()?)),
            None => None,
        };
        // A prefix can come from a package, which must not choose where this token goes.
        let is_flag = self.flag.as_deref() == Some(text) && !config.registries.contains_key(text);
        let access = Access {
            token: variable("CHARTHOUSE_TOKEN").filter(|_| is_flag).or(token),
            is_offline: self.is_offline,
        };
        Ok((named.map_or(text, |it| &it.location).to_owned(), access))
    }
}

/// The root of the registry that the current folder is in.
fn enclosing() -> Option<String> {
    let here = env::current_dir().ok()?;
    let top = here.ancestors().find(|it| it.join(".git").exists());
    // Outside a repository, a `charts` folder somewhere above says too little.
    let is_root = |it: &&Path| match top {
        Some(top) => it.starts_with(top) && history::looks_like_root(it),
        None => it.join(SETTINGS_FILE).is_file() || (*it == here && history::looks_like_root(it)),
    };
    let root = here.ancestors().find(is_root)?;
    Some(if root == here { "." } else { root.to_str()? }.to_owned())
}
