"""Every choice that depends on the device, in one place."""

from dataclasses import dataclass, replace

from ghostfill.engine.documents.windows import WindowSize
from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.devices import Device

# A window that can be read in this time is used at once, with no smaller one before it.
_UNNOTICED_S = 0.25
# The largest window is used only if it can be read in this time.
_LARGEST_WINDOW_S = 1.0


@dataclass(frozen=True)
class DeviceProfile:
    default_model: str
    offloads_layers: bool
    # The first estimate, which measurements then replace.
    costs: Costs
    # llama.cpp's `n_ubatch`.
    micro_batch_tokens: int
    # The usual size of a batch, and so the most that a new request waits for.
    chunk_tokens: int
    # A prompt that nothing waits behind is read in larger batches, which a request interrupts.
    lone_chunk_tokens: int
    # Whether draft tokens are worth their cost in a batch that several callers share.
    drafts_in_shared_batches: bool
    threads: int = 1
    # How many prompts and branches of them the KV cache holds.
    sequences: int = 24
    jobs_in_batch: int = 8
    draft_tokens: int = 8
    # Whether pauses are used to read larger windows, and to evaluate so many likely next tokens.
    prefetches: bool = True
    lookahead_steps: int = 40
    scores_candidates: bool = True
    logits_cache_bytes: int = 48 * 2**20
    windows: tuple[WindowSize, ...] = (
        WindowSize(64, 16, 0, 256),
        WindowSize(224, 48, 96, 448),
        WindowSize(512, 160, 320, 1024),
        WindowSize(1024, 384, 768, 2048),
    )

    def without_rollback(self) -> "DeviceProfile":
        """For a recurrent model, whose one state can be neither shared nor cut back."""
        return replace(self, sequences=1, draft_tokens=0, prefetches=False, scores_candidates=False)

    def window_sizes(self, costs: Costs, context_tokens: int) -> list[WindowSize]:
        """The windows that suit the measured speed and the model's context, smallest first."""

        def seconds(size: WindowSize) -> float:
            return (size.prefix_tokens + size.suffix_tokens) * costs.prompt_token_s

        useful = (
            self.windows if seconds(self.windows[-1]) <= _LARGEST_WINDOW_S else self.windows[:-1]
        )
        first = max((at for at, e in enumerate(useful) if seconds(e) <= _UNNOTICED_S), default=0)
        # What is typed adds to the prefix, and the completion needs room too.
        fitted = (
            WindowSize(
                min(each.prefix_tokens, context_tokens // 4),
                min(each.suffix_tokens, context_tokens // 8),
                min(each.snippet_tokens, context_tokens // 5),
                min(each.typed_tokens, context_tokens // 4 * 2),
            )
            for each in useful[first:]
        )
        return list(dict.fromkeys(fitted))


_CPU = DeviceProfile(
    default_model="qwen2.5-coder-0.5b",
    offloads_layers=False,
    costs=Costs(step_s=0.025, pair_s=0.04, draft_token_s=0.007, prompt_token_s=0.005),
    micro_batch_tokens=128,
    chunk_tokens=32,
    lone_chunk_tokens=128,
    drafts_in_shared_batches=False,
)
_GPU = DeviceProfile(
    default_model="qwen2.5-coder-1.5b",
    offloads_layers=True,
    costs=Costs(step_s=0.006, pair_s=0.0063, draft_token_s=0.0003, prompt_token_s=0.0002),
    micro_batch_tokens=512,
    chunk_tokens=448,
    lone_chunk_tokens=0,
    drafts_in_shared_batches=True,
)


def profile_of(device: str) -> DeviceProfile:
    return _CPU if device == Device.CPU else _GPU
