"""Patched models of the transformers library, against the stock ones."""

import copy
import sys

import pytest

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
transformers = pytest.importorskip("transformers", reason="the transformers library is not installed")
with pytest.MonkeyPatch.context() as hiding:
    hiding.setitem(sys.modules, "kernels", None)  # The library would take examples/kernels.py for its own package.
    patch = pytest.importorskip("tilewright.transformers").patch

PRETRAINED = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = {
    "vocab_size": 96,
    "hidden_size": 64,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "bos_token_id": None,
    "eos_token_id": None,
}
GREEDY = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True, "disable_compile": True}


def small_model(family="llama", **settings):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(family, **SMALL | settings))
    # Norms start as ones and biases as zeros, which would hide their absence.
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter.data += torch.randn_like(parameter) / 4
    return model


def pair(place, family="llama", **settings):
    stock = small_model(family, **settings).to(place)
    return patch(copy.deepcopy(stock)), stock


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=3e-4, rtol=1e-3)


@pytest.fixture
def tokens(torch_place):
    return torch.randint(1, 96, (2, 12), generator=torch.Generator().manual_seed(0)).to(torch_place)


def gradients(model, **inputs):
    model(**inputs, labels=inputs["input_ids"]).loss.backward()
    return {name: parameter.grad for name, parameter in model.named_parameters()}


def test_a_pretrained_model_says_the_same(torch_place):
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(PRETRAINED)
        model = transformers.AutoModelForCausalLM.from_pretrained(PRETRAINED, dtype=torch.float32, use_kernels=False)
    except OSError:
        pytest.skip(f"{PRETRAINED} cannot be downloaded")
    model.to(torch_place)
    prompt = tokenizer("The capital of France is", return_tensors="pt").to(torch_place)
    expected = model.generate(**prompt, max_new_tokens=3, **GREEDY)
    actual = patch(model).generate(**prompt, max_new_tokens=3, **GREEDY)
    torch.testing.assert_close(actual.logits, expected.logits, atol=1e-3, rtol=0)
    assert tokenizer.decode(actual.sequences[0]) == tokenizer.decode(expected.sequences[0])
    assert "Paris" in tokenizer.decode(actual.sequences[0])


def test_the_layers_run_only_our_kernels(tokens):
    ours, _ = pair(tokens.device)
    with torch.no_grad(), torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ours.model(tokens, use_cache=False)
    theirs = {"aten::linear", "aten::rsqrt", "aten::silu", "aten::neg", "aten::scaled_dot_product_attention"}
    called = {event.name for event in profile.events()}
    assert "aten::embedding" in called
    assert not called & theirs


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {"attention_bias": True, "mlp_bias": True}),
        ("mistral", {"sliding_window": 13}),
        ("mistral", {"sliding_window": 5}),
        ("qwen2", {}),
        ("qwen3", {}),
    ],
)
@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generating_from_a_padded_batch(tokens, family, settings, cache):
    real = torch.ones_like(tokens)
    real[0, :4] = real[1, 7] = 0
    actual, expected = (
        model.generate(tokens, attention_mask=real, max_new_tokens=3, cache_implementation=cache, **GREEDY)
        for model in pair(tokens.device, family, **settings)
    )
    assert_close(actual.logits, expected.logits)


@pytest.mark.parametrize("make_cache", [transformers.DynamicCache, transformers.StaticCache])
@torch.no_grad()
def test_a_prompt_in_pieces(tokens, make_cache):
    ours, stock = pair(tokens.device)
    cache = make_cache(config=ours.config, **({"max_cache_len": 20} if make_cache is transformers.StaticCache else {}))
    pieces = [ours(piece, past_key_values=cache).logits for piece in tokens.split([1, 6, 1, 4], 1)]
    assert_close(torch.cat(pieces, 1), stock(tokens).logits)


@torch.no_grad()
def test_a_full_cache_is_an_error():
    model, tokens = patch(small_model()), torch.ones(1, 3, dtype=torch.long)
    model(tokens, past_key_values=(cache := transformers.StaticCache(config=model.config, max_cache_len=4)))
    with pytest.raises(Exception, match="the static cache is full"):
        model(tokens, past_key_values=cache)


@pytest.mark.parametrize("kind", ["plain", "padded", "packed", "biased", "masked by the minimum", "checkpointed"])
def test_a_training_step(tokens, kind):
    place, count = tokens.device, torch.arange(12, device=tokens.device)
    hidden = (count[:, None] < count) | (count < 4)
    inputs = {
        "padded": {"attention_mask": count < torch.tensor([[12], [7]], device=place)},
        "packed": {"position_ids": torch.stack([count % 5, count])},
        "masked by the minimum": {"attention_mask": (hidden * torch.finfo().min).expand(2, 1, 12, 12)},
        "biased": {"attention_mask": torch.randn(2, 1, 12, 12, device=place)},
    }.get(kind, {})
    ours, stock = pair(place, attention_bias=True)
    if kind == "masked by the minimum":
        stock.set_attn_implementation("eager")  # PyTorch's fused kernels lose the total of a row that is all masked.
    if kind == "checkpointed":
        ours.gradient_checkpointing_enable()
    assert_close(*(gradients(model, input_ids=tokens, use_cache=False, **inputs) for model in (ours, stock)))


@pytest.mark.parametrize("precision", ["bfloat16", "autocast"])
def test_a_training_step_in_16_bits_is_as_accurate_as_the_stock_one(tokens, precision):
    exact = gradients(small_model().to(tokens.device), input_ids=tokens)

    def error(model):
        with torch.autocast(tokens.device.type, torch.bfloat16, enabled=precision == "autocast"):
            loss = (model.bfloat16() if precision == "bfloat16" else model)(tokens, labels=tokens).loss
        loss.backward()
        return sum((each.grad - exact[name]).norm() / exact[name].norm() for name, each in model.named_parameters())

    ours, stock = map(error, pair(tokens.device))
    assert ours < 1.5 * stock


@torch.no_grad()
def test_adapters_and_hooks_still_work(tokens):
    def run(model):
        first, second = model.model.layers
        first.mlp.up_proj = torch.nn.Sequential(first.mlp.up_proj, torch.nn.Tanh())
        first.self_attn.o_proj.register_forward_hook(lambda module, inputs, output: -output)
        first.mlp.act_fn.register_forward_hook(lambda module, inputs, output: output + 1)
        second.mlp.register_forward_hook(lambda module, inputs, output: 2 * output)
        second.mlp.act_fn = torch.nn.Tanh()
        second.self_attn.register_forward_pre_hook(
            lambda module, args, kwargs: (args, kwargs | {"attention_mask": None}), with_kwargs=True
        )
        return model(tokens, output_hidden_states=True).hidden_states

    assert_close(*map(run, pair(tokens.device)))


@torch.no_grad()
def test_global_hooks_see_every_module(tokens):
    def halve(module, _, output):
        return output / 2 if isinstance(output, torch.Tensor) else None

    with torch.nn.modules.module.register_module_forward_hook(halve):
        assert_close(*(model(tokens).logits for model in pair(tokens.device)))


def test_hooks_on_the_backward_pass(tokens):
    def run(model):
        first, second = model.model.layers
        for module in first.self_attn.q_proj, second.mlp:
            module.register_full_backward_pre_hook(lambda _, gradients: (gradients[0] * 2,))
        return gradients(model, input_ids=tokens)

    assert_close(*map(run, pair(tokens.device)))


@pytest.mark.parametrize(("family", "settings"), [("llama", {}), ("mistral", {"sliding_window": 13})])
@torch.no_grad()
def test_attention_that_is_not_causal(tokens, family, settings):
    ours, stock = models = pair(tokens.device, family, **settings)
    for real in None, torch.arange(12, device=tokens.device).expand(2, 12) < 9:
        assert_close(*(model(tokens, attention_mask=real, is_causal=False).logits for model in models))
    ours.model.layers[0].self_attn.is_causal = False
    with pytest.raises(ValueError, match=r"set model\.config\.is_causal = False"):
        ours(tokens)
    ours.config.is_causal = stock.config.is_causal = False
    assert_close(ours(tokens).logits, stock(tokens).logits)


def test_continuous_batching_is_refused_or_gets_the_stock_attention():
    def generate(model):
        sizes = transformers.ContinuousBatchingConfig(num_blocks=8, block_size=16, max_batch_tokens=16)
        settings = transformers.GenerationConfig(max_new_tokens=4, do_sample=False, eos_token_id=-1)
        results = model.generate_batch([[5, 6, 7], [8, 9]], settings, sizes, progress_bar=False)
        return [each.generated_tokens for _, each in sorted(results.items())]

    ours, stock = pair("cpu")
    with pytest.raises(ValueError, match="tilewright"):
        generate(ours)
    ours.set_attn_implementation("sdpa")
    assert [len(each) for each in generate(stock)] == [4, 4]
    assert generate(ours) == generate(stock)


@torch.no_grad()
def test_a_patched_model_compiles_to_one_graph(tokens):
    ours, stock = pair(tokens.device, num_hidden_layers=1)
    torch.compiler.reset()
    step = torch.compile(ours, fullgraph=True, backend="aot_eager")
    cache = transformers.StaticCache(config=ours.config, max_cache_len=16)
    ours(tokens[:, :10], past_key_values=cache)
    logits = [step(token, past_key_values=cache).logits for token in tokens[:, 10:].split(1, 1)]
    assert_close(torch.cat(logits, 1), stock(tokens).logits[:, 10:])


@torch.no_grad()
def test_decoding_in_a_cuda_graph(request):
    request.getfixturevalue("torch")
    ours, stock = pair("cuda")
    tokens = torch.randint(1, 96, (2, 12), device="cuda")
    cache, token = transformers.StaticCache(config=ours.config, max_cache_len=16), tokens[:, 8:9].clone()
    ours(tokens[:, :8], past_key_values=cache)
    ours(token, past_key_values=cache)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        logits = ours(token, past_key_values=cache).logits
    expected = stock(tokens).logits
    for at in range(9, 12):
        token.copy_(tokens[:, at, None])
        graph.replay()
        assert_close(logits[:, 0], expected[:, at])


@torch.no_grad()
def test_a_copy_and_a_model_of_the_same_configuration_are_unharmed(tokens):
    model = small_model().to(tokens.device)
    sibling = type(model)(model.config).to(tokens.device)
    expected, names = [model(tokens).logits, sibling(tokens).logits], list(model.state_dict())
    twin = copy.deepcopy(patch(patch(model)))
    assert list(model.state_dict()) == names
    for parameter in model.parameters():
        parameter.zero_()
    assert_close([twin(tokens).logits, sibling(tokens).logits], expected)


def test_models_that_would_come_out_wrong_are_refused():
    with pytest.raises(TypeError, match="not Linear"):
        patch(torch.nn.Linear(1, 1))
    with pytest.raises(ValueError, match=r"one of llama, .* not 'gemma'"):
        patch(small_model("gemma"))
    with pytest.raises(ValueError, match="not 'gelu'"):
        patch(small_model(hidden_act="gelu"))
    with pytest.raises(ValueError, match="no dropout"):
        patch(small_model(attention_dropout=0.1))

    model = small_model()
    model.model.norm.forward = abs
    with pytest.raises(ValueError, match=r"has replaced `model\.norm\.forward`"):
        patch(model)
    assert "forward" not in vars(model.model.layers[0])
