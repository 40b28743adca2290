//! The steps that cryptography is charged. A placeholder costs the same as the real thing, so that
//! a chart is refused in both environments or in neither.

/// Generating or reading a key on an elliptic curve.
pub(super) const CURVE_OPERATION: usize = 5_000;

/// Asking the system for random data.
pub(super) const SYSTEM_CALL: usize = 100;
