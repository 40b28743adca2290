//! Selects the registry that a command, or the prefix of a reference, refers to.

use std::{cell::RefCell, collections::HashMap, env, path::Path, rc::Rc};

use anyhow::{Context, Result};
use charthouse_core::Reference;

use super::{
    Config, Location, Registry, RemoteRegistry,
    local::LocalRegistry,
    open::{open, open_local},
    registry::AccessOptions,
};
use crate::registry::{
    history::{self, settings::SETTINGS_FILE},
    signing::PublicKey,
};

/// Selects registries, and opens each one once, when it is first needed.
pub(crate) struct RegistrySelector {
    /// The value of `--registry` or of its environment variable.
    flag: Option<String>,
    is_offline: bool,
    opened: RefCell<HashMap<String, Rc<dyn Registry>>>,
    prefixes: RefCell<HashMap<String, Rc<dyn Registry>>>,
}

impl RegistrySelector {
    pub(crate) fn new(flag: Option<String>, is_offline: bool) -> Self {
        Self {
            flag,
            is_offline,
            opened: RefCell::default(),
            prefixes: RefCell::default(),
        }
    }

    /// Returns the name or location of the registry to use: the one from the flag, else the one
    /// that contains the current folder, else the configured default.
    pub(crate) fn selected_location(&self) -> Result<Option<String>> {
        match self.flag.clone().or_else(enclosing_registry) {
            None => Ok(Config::read()?.default),
            found => Ok(found),
        }
    }

    pub(crate) fn selected(&self) -> Result<Rc<dyn Registry>> {
        self.open(self.selected_location()?.as_deref().unwrap_or("."))
    }

    /// Opens the selected registry locally, for a command that needs its files.
    pub(crate) fn selected_local(&self) -> Result<LocalRegistry> {
        let (location, access) =
            self.locate(self.selected_location()?.as_deref().unwrap_or("."))?;
        open_local(&location, &access)
    }

    /// Returns the registry that `text` names or locates, if it is a server.
    pub(crate) fn server(&self, text: &str) -> Result<Option<RemoteRegistry>> {
        let (location, access) = self.locate(text)?;
        match Location::parse(&location)? {
            Location::Server(url) => RemoteRegistry::new(url, &access).map(Some),
            _ => Ok(None),
        }
    }

    /// Returns the registry that the prefix of `reference` names, or else the selected registry,
    /// together with the reference without its prefix.
    pub(crate) fn for_reference(
        &self,
        reference: &Reference,
    ) -> Result<(Rc<dyn Registry>, Reference)> {
        let mut reference = reference.clone();
        let Some(prefix) = reference.registry.take() else {
            return Ok((self.selected()?, reference));
        };
        if let Some(known) = self.prefixes.borrow().get(&prefix) {
            return Ok((known.clone(), reference));
        }
        // Don't open the default registry, which may be slow, if the prefix is a configured name.
        let may_name_selected = self.flag.is_some()
            || enclosing_registry().is_some()
            || (self.selected_location()?.is_some() && Config::read()?.named(&prefix).is_err());
        let registry = match may_name_selected.then(|| self.selected()) {
            Some(Ok(selected)) if selected.matches_prefix(&prefix) => selected,
            // The prefix may name the registry that can't be read, so that error is reported too.
            Some(Err(cause)) => self.open(&prefix).map_err(|error| {
                error.context(format!("the default registry can't be read ({cause:#})"))
            })?,
            Some(Ok(_)) => match self.on_selected_server(&prefix)? {
                Some(registry) => registry,
                None => {
                    let selected = self.selected_location()?.map(|text| self.server(&text));
                    let is_server = selected.transpose()?.flatten().is_some();
                    self.open(&prefix).map_err(|error| match is_server {
                        true => error.context(format!(
                            "the server shows no registry called {prefix}, and a closed one needs a token in CHARTHOUSE_TOKEN"
                        )),
                        false => error,
                    })?
                }
            },
            None => self.open(&prefix)?,
        };
        self.prefixes.borrow_mut().insert(prefix, registry.clone());
        Ok((registry, reference))
    }

    /// Returns the registry called `prefix`, if the selected location is a server that has it.
    fn on_selected_server(&self, prefix: &str) -> Result<Option<Rc<dyn Registry>>> {
        let (Some(selected), Ok(name)) = (self.selected_location()?, prefix.parse()) else {
            return Ok(None);
        };
        let Some(server) = (self.server(&selected)?).filter(|server| server.lists_registry(&name))
        else {
            return Ok(None);
        };
        let registry: Rc<dyn Registry> = Rc::new(server.into_named(&name)?);
        // A key may be pinned for the registry's own URL.
        let url = format!("{}/{name}", self.locate(&selected)?.0.trim_end_matches('/'));
        self.opened.borrow_mut().insert(url, registry.clone());
        Ok(Some(registry))
    }

    /// Returns the keys that are pinned for the registry of `reference`. Those of its prefix come
    /// first, because any server can claim to be the registry that a prefix names.
    pub(crate) fn pinned_keys(&self, reference: &Reference) -> Result<Vec<PublicKey>> {
        let (config, (registry, _)) = (Config::read()?, self.for_reference(reference)?);
        let opened = self.opened.borrow();
        let opened_as = (opened.iter())
            .filter(|(_, opened)| Rc::ptr_eq(opened, &registry))
            .map(|(text, _)| text);
        let mut pinned =
            (reference.registry.iter().chain(opened_as)).map(|text| config.pinned_keys(text));
        Ok(pinned.find(|keys| !keys.is_empty()).unwrap_or_default())
    }

    fn open(&self, text: &str) -> Result<Rc<dyn Registry>> {
        if let Some(registry) = self.opened.borrow().get(text) {
            return Ok(registry.clone());
        }
        let (location, access) = self.locate(text)?;
        let registry: Rc<dyn Registry> = open(&location, &access)?.into();
        self.opened
            .borrow_mut()
            .insert(text.to_owned(), registry.clone());
        Ok(registry)
    }

    fn locate(&self, text: &str) -> Result<(String, AccessOptions)> {
        let config = Config::read()?;
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        let is_same_location =
            |location: &str| location.trim_end_matches('/') == text.trim_end_matches('/');
        let named = (config.registries.get(text)).or_else(|| {
            config
                .registries
                .values()
                .find(|entry| is_same_location(&entry.location))
        });
        let is_plain_name =
            matches!(Location::parse(text)?, Location::Path(_)) && !text.contains('/');
        if is_plain_name && !Path::new(text).exists() {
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
        // `CHARTHOUSE_TOKEN` is sent only to the location given with `--registry`. A prefix can
        // come from a package, which must not be able to choose where the token goes.
        let is_flag = self.flag.as_deref() == Some(text) && !config.registries.contains_key(text);
        let access = AccessOptions {
            token: variable("CHARTHOUSE_TOKEN").filter(|_| is_flag).or(token),
            is_offline: self.is_offline,
        };
        Ok((
            named.map_or(text, |entry| &entry.location).to_owned(),
            access,
        ))
    }
}

/// Returns the root of the registry that contains the current folder.
fn enclosing_registry() -> Option<String> {
    let current_dir = env::current_dir().ok()?;
    let repository_root = current_dir
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    // Outside a git repository, an ancestor's `charts` folder is too weak a sign of a registry.
    let is_root = |folder: &&Path| match repository_root {
        Some(repository_root) => {
            folder.starts_with(repository_root) && history::looks_like_registry_root(folder)
        }
        None => {
            folder.join(SETTINGS_FILE).is_file()
                || (*folder == current_dir && history::looks_like_registry_root(folder))
        }
    };
    let root = current_dir.ancestors().find(is_root)?;
    Some(
        if root == current_dir {
            "."
        } else {
            root.to_str()?
        }
        .to_owned(),
    )
}
