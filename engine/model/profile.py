"""Every choice that depends on the device, in one place."""

import math
from dataclasses import dataclass, replace

from ghostfill.engine.documents.windows import WindowSize
from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.devices import Device

# A window that can be read in this time is used at once, with no smaller one before it.
_UNNOTICED_S = 0.15
# A window is skipped if the next larger one can be read in this time.
_SHORT_PAUSE_S = 0.5
# Windows after the third are used only if their prefix and suffix can be read in this time.
_LARGEST_WINDOW_S = 1.0
_WINDOWS_AT_ANY_SPEED = 3
# Looking ahead should fit the pause between two keys.
_LOOKAHEAD_S = 0.1
# With steps this quick, nobody notices the wait for more alternatives.
_QUICK_STEP_S = 0.005
# A GPU's batch cannot be interrupted, so a key may wait this long for it.
_LONGEST_BATCH_S = 0.05
# Where one step takes most of that, a batch may take so many steps, or prompts would crawl.
_LONGEST_BATCH_STEPS = 1.5
_LEAST_CONTEXT_TOKENS = 4096
_LEAST_CAPACITY_TOKENS = 2048


@dataclass(frozen=True)
class DeviceProfile:
    default_model: str
    offloads_layers: bool
    # The first estimate, which measurements then replace.
    costs: Costs
    # Unless the user sets it, or the model or the memory allows less.
    context_tokens: int
    # llama.cpp's `n_ubatch`.
    micro_batch_tokens: int
    # The usual size of a batch, and so the most that a new request waits for. See `chunk_at`.
    chunk_tokens: int
    # A prompt that nothing waits behind is read in larger batches, which a request interrupts.
    lone_chunk_tokens: int
    # Whether draft tokens are worth their cost in a batch that several callers share.
    drafts_in_shared_batches: bool
    # Look-ahead stops at paths that are less likely than this to be needed.
    least_lookahead_chance: float
    threads: int = 1
    # How many prompts and branches of them the KV cache holds.
    sequences: int = 24
    jobs_in_batch: int = 8
    draft_tokens: int = 8
    # How many other suggestions an editor gets to cycle through.
    alternatives: int = 2
    needs_checkpoints: bool = False
    # Whether pauses are used to read larger windows, and to evaluate likely next tokens.
    prefetches: bool = True
    lookahead_steps: int = 40
    scores_candidates: bool = True
    logits_cache_bytes: int = 48 * 2**20
    windows: tuple[WindowSize, ...] = (
        WindowSize(64, 16, 0, 256),
        WindowSize(224, 48, 96, 448),
        WindowSize(512, 160, 320, 1024),
        WindowSize(1024, 384, 768, 2048),
        WindowSize(2048, 768, 1536, 2048),
        WindowSize(4096, 1536, 3072, 2048),
        WindowSize(8192, 3072, 6144, 2048),
    )

    def for_recurrent_model(self) -> "DeviceProfile":
        """Its state is large, goes back only to a checkpoint, and allows no interruption."""
        return replace(
            self,
            needs_checkpoints=True,
            sequences=6,
            lone_chunk_tokens=0,
            draft_tokens=0,
            lookahead_steps=0,
            scores_candidates=False,
        )

    def fitted_to(self, costs: Costs) -> "DeviceProfile":
        """This profile, with as much speculative work as the measured speed allows."""
        if self.needs_checkpoints:
            return self
        lookahead = min(max(_LOOKAHEAD_S / costs.step_s / (self.lookahead_steps or 1), 1), 3)
        drafts = min(max(costs.step_s / costs.draft_token_s / self.draft_tokens, 1), 3)
        return replace(
            self,
            draft_tokens=int(self.draft_tokens * drafts),
            lookahead_steps=int(self.lookahead_steps * lookahead),
            logits_cache_bytes=int(self.logits_cache_bytes * lookahead),
            alternatives=self.alternatives * (2 if costs.step_s < _QUICK_STEP_S else 1),
        )

    def longest_batch_s(self, costs: Costs) -> float:
        if not self.offloads_layers:
            return math.inf
        least_s = max(_LONGEST_BATCH_STEPS * costs.step_s, costs.step_s + costs.prompt_token_s)
        return max(_LONGEST_BATCH_S, least_s)

    def chunk_at(self, costs: Costs) -> int:
        """`chunk_tokens`, or as many as the longest batch holds."""
        further = (self.longest_batch_s(costs) - costs.step_s) / costs.prompt_token_s
        return max(int(min(1 + further, self.chunk_tokens)), 2)

    def context_within(self, free_bytes: int, token_bytes: int) -> int:
        """The largest context whose KV cache takes at most half of a GPU's free memory."""
        tokens, room = self.context_tokens, free_bytes / 2
        while tokens > _LEAST_CONTEXT_TOKENS and capacity_for(tokens) * token_bytes > room:
            tokens //= 2
        return tokens

    def window_sizes(self, costs: Costs, context_tokens: int) -> list[WindowSize]:
        """The windows that suit the measured speed and the model's context, smallest first."""
        rate = 1 / costs.prompt_token_s
        useful = [
            each
            for at, each in enumerate(self.windows)
            if at < _WINDOWS_AT_ANY_SPEED
            or (
                each.prefix_tokens + each.suffix_tokens <= rate * _LARGEST_WINDOW_S
                and each.prefix_tokens <= context_tokens // 4
            )
        ]
        first = max(0, sum(each.tokens <= rate * _UNNOTICED_S for each in useful) - 1)
        second = max(first + 1, sum(each.tokens <= rate * _SHORT_PAUSE_S for each in useful) - 1)
        # What is typed adds to the prefix, and the completion needs room too.
        fitted = (
            WindowSize(
                min(each.prefix_tokens, context_tokens // 4),
                min(each.suffix_tokens, context_tokens // 8),
                min(each.snippet_tokens, context_tokens // 5),
                min(each.typed_tokens, context_tokens // 4 * 2),
            )
            for each in (useful[first], *useful[second:])
        )
        return list(dict.fromkeys(fitted))


_CPU = DeviceProfile(
    default_model="qwen2.5-coder-0.5b",
    offloads_layers=False,
    costs=Costs(step_s=0.025, pair_s=0.04, draft_token_s=0.007, prompt_token_s=0.005),
    context_tokens=4096,
    micro_batch_tokens=128,
    chunk_tokens=32,
    lone_chunk_tokens=128,
    drafts_in_shared_batches=False,
    least_lookahead_chance=0.08,
)
_GPU = DeviceProfile(
    default_model="qwen2.5-coder-1.5b",
    offloads_layers=True,
    costs=Costs(step_s=0.006, pair_s=0.0063, draft_token_s=0.0003, prompt_token_s=0.0002),
    context_tokens=16384,
    micro_batch_tokens=512,
    chunk_tokens=448,
    lone_chunk_tokens=0,
    drafts_in_shared_batches=True,
    least_lookahead_chance=0.01,
)


def profile_of(device: str) -> DeviceProfile:
    return _CPU if device == Device.CPU else _GPU


def usual_windows() -> list[WindowSize]:
    return _CPU.window_sizes(_CPU.costs, _CPU.context_tokens)


def capacity_for(context_tokens: int) -> int:
    """The size of the KV cache, which holds several windows and documents."""
    return max(2 * context_tokens, _LEAST_CAPACITY_TOKENS)
