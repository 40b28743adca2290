//! The steps that cryptography is charged. A placeholder costs the same as the real thing, so that
//! a chart is refused in both environments or in neither.

use charthouse_core::limits;

/// A large key, a certificate or a password hash. These take far longer than steps can express, so
/// the charge lets a chart make about 40 of them.
pub(super) const SLOW_OPERATION: usize = limits::CHART_STEPS / 45;

/// Generating or reading a key on an elliptic curve.
pub(super) const CURVE_OPERATION: usize = 5_000;

/// Asking the system for random data.
pub(super) const SYSTEM_CALL: usize = 100;
