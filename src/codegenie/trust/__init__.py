"""Signals, their registry, and the fold that turns them into a verdict."""

from codegenie.trust.registry import REGISTRY, Registration, register_signal_kind
from codegenie.trust.scorer import TrustOutcome, TrustScorer, Verdict
from codegenie.trust.signal import Finding, SignalKind, Status, TrustSignal
