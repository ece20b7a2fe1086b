use std::collections::BTreeMap;
use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::aead::{Aead as _, Generate as _, KeyInit as _, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use secrecy::zeroize::Zeroizing;

use super::{KeyId, SealedSecret, SecretName, SecretString};
use crate::{Detail, Digest, Error, Owner, Result, Text};

/// Starts a ciphertext: XChaCha20-Poly1305, as Base64 of a random nonce and the sealed bytes.
const FORMAT: &str = "v1:";
const NONCE_BYTES: usize = 24;
const VALUE_BYTES: usize = 64 << 10;

/// The host's keys: one that seals, and any older ones that still open. They are zeroed on drop.
#[derive(Clone)]
pub struct KeyRing {
    pub(super) current: KeyId,
    ciphers: BTreeMap<KeyId, XChaCha20Poly1305>,
}

impl KeyRing {
    /// A ring that seals with `key`, which is 32 random bytes, under the name `id`.
    pub fn new(id: KeyId, key: &[u8; 32]) -> Self {
        Self {
            ciphers: BTreeMap::from([(id.clone(), XChaCha20Poly1305::new(key.into()))]),
            current: id,
        }
    }

    /// Adds a key that only opens. Its name must be new to the ring.
    pub fn with_old(mut self, id: KeyId, key: &[u8; 32]) -> Result<Self> {
        match self.ciphers.insert(id.clone(), XChaCha20Poly1305::new(key.into())) {
            None => Ok(self),
            Some(_) => Err(Error::invalid("key ring", format_args!("has two keys named {id:?}"))),
        }
    }

    pub(super) fn seal(
        &self,
        owner: &Owner,
        name: &SecretName,
        version: u32,
        value: &SecretString,
    ) -> Result<SealedSecret> {
        let msg = value.expose_secret().as_bytes();
        if msg.len() > VALUE_BYTES {
            return Err(Error::invalid("secret", "must be at most 64 KiB"));
        }
        let nonce = XNonce::try_generate().map_err(|cause| Error::backend(cause.to_string()))?;
        let aad = address(owner, name, version);
        let sealed =
            self.cipher(&self.current)?.encrypt(&nonce, Payload { msg, aad: aad.as_bytes() });
        let sealed = sealed.map_err(|_| Error::backend("the cipher refused a value"))?;
        let ciphertext =
            Text::new(format!("{FORMAT}{}", STANDARD.encode([&nonce[..], &sealed].concat())))?;
        Ok(SealedSecret::new(name.clone(), version, self.current.clone(), ciphertext))
    }

    /// Opens what a store gave for `owner`'s secret `name`.
    pub(super) fn open(
        &self,
        owner: &Owner,
        name: &SecretName,
        sealed: &SealedSecret,
    ) -> Result<SecretString> {
        let (cipher, aad) = (self.cipher(&sealed.key_id)?, address(owner, name, sealed.version));
        let open = || {
            let bytes = STANDARD.decode(sealed.ciphertext.as_str().strip_prefix(FORMAT)?).ok()?;
            let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            let value = Zeroizing::new(
                cipher.decrypt(nonce.into(), Payload { msg, aad: aad.as_bytes() }).ok()?,
            );
            str::from_utf8(&value).ok().map(SecretString::from)
        };
        open().ok_or_else(|| {
            let (version, key) = (sealed.version, &sealed.key_id);
            Error::Backend(Detail::new(format!("version {version} of the secret {name:?} does not open: it was altered or copied, or the key {key:?} is another")))
        })
    }

    fn cipher(&self, id: &KeyId) -> Result<&XChaCha20Poly1305> {
        self.ciphers.get(id).ok_or_else(|| Error::not_configured(format_args!("the key {id:?}")))
    }
}

/// What is authenticated with a value, so that its row opens nowhere else.
fn address(owner: &Owner, name: &SecretName, version: u32) -> String {
    Digest::of_parts(&["secret", &owner.to_string(), name.as_str(), &version.to_string()])
        .to_string()
}

impl fmt::Debug for KeyRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyRing").field("current", &self.current).finish_non_exhaustive()
    }
}
