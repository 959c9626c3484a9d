"""What test_distributed.py gives to torchrun. Each job checks itself against one process on PyTorch's CPU device."""

import copy
import os
import signal
import sys

import torch
import torch.distributed as dist
import torch_npu
from torch.testing import assert_close

STEPS = 3


def gpt2(rank, ranks):
    import transformers as hf
    from test_models import GPT2, TEXT

    model = hf.AutoModelForCausalLM.from_pretrained(
        GPT2, dtype=torch.float32, attn_pdrop=0, embd_pdrop=0, resid_pdrop=0
    )
    batches = hf.AutoTokenizer.from_pretrained(GPT2)(TEXT, return_tensors="pt").input_ids[0, : STEPS * 4 * 16]

    def train(trained, select):
        optimizer, losses = torch.optim.SGD(trained.train().parameters(), lr=1e-2), []
        for batch in batches.view(STEPS, 4, 16):
            loss = trained(select(batch), labels=select(batch)).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())
        return torch.stack(losses)

    start, alone, on_cpu = (copy.deepcopy(model) if rank == 0 else None for _ in range(3))
    losses = train(torch.nn.parallel.DistributedDataParallel(model.npu()), lambda batch: batch.chunk(ranks)[rank].npu())
    dist.all_reduce(losses)
    sums = torch.stack([each.detach().sum() for each in model.parameters()])
    everyones = [torch.empty_like(sums) for _ in range(ranks)]
    dist.all_gather(everyones, sums)
    assert all(torch.equal(each, sums) for each in everyones)
    if rank != 0:
        return

    def distance(first, second):
        pairs = zip(first.parameters(), second.parameters(), strict=True)
        return max(float((a.cpu() - b.cpu()).detach().abs().max()) for a, b in pairs)

    losses = losses.cpu() / ranks
    wanted, of_cpu = train(alone.npu(), lambda batch: batch.npu()).cpu(), train(on_cpu, lambda batch: batch)
    moved = distance(start, on_cpu)
    print(f"{ranks} ranks, whose weights moved by {moved:.1e}")
    for name, other, their_losses, share in [("npu", alone, wanted, 1e-5), ("cpu", on_cpu, of_cpu, 1e-3)]:
        apart = distance(model, other)
        print(
            f"one process on {name}: losses within {(losses / their_losses - 1).abs().max():.0e}, weights {apart:.0e}"
        )
        assert_close(losses, their_losses, rtol=3e-4, atol=0)
        assert apart < share * moved


def tensor_parallel(rank, ranks):
    """An MLP whose hidden units are divided among the ranks, with and without its tokens divided too."""
    group = dist.group.WORLD._get_backend(torch.device("npu")).get_hccl_comm_name(rank)
    for tokens, dtype in [(8, torch.float16), (1024, torch.bfloat16)]:
        torch.manual_seed(0)
        x, up, down = (
            (torch.randn(*shape) / scale).to(dtype)
            for shape, scale in [((tokens, 256), 1), ((256, 1024), 16), ((1024, 256), 32)]
        )
        whole = torch.nn.functional.gelu(x.double() @ up.double()) @ down.double()
        own_x, own_up, own_down = (
            x.chunk(ranks)[rank].npu(),
            up.chunk(ranks, 1)[rank].npu(),
            down.chunk(ranks)[rank].npu(),
        )
        hidden = torch.nn.functional.gelu(x.npu() @ own_up)
        unfused = hidden @ own_down
        dist.all_reduce(unfused)
        tolerance = {"rtol": 0, "atol": 2 * torch.finfo(dtype).eps * float(whole.abs().max())}
        assert_close(unfused.cpu().double(), whole, **tolerance)

        assert_close(torch_npu.npu_mm_all_reduce_base(hidden, own_down, group).cpu(), unfused.cpu(), **tolerance)
        product, gathered = torch_npu.npu_all_gather_base_mm(own_x, own_up, group, ranks)
        share = torch_npu.npu_mm_reduce_scatter_base(torch.nn.functional.gelu(product), own_down, group, ranks)
        assert torch.equal(gathered.cpu(), x)
        assert_close(share.cpu(), unfused.cpu().chunk(ranks)[rank], **tolerance)


def expert_parallel(rank, ranks):
    """Each expert multiplies by its id plus one."""
    group = dist.group.WORLD._get_backend(torch.device("npu")).get_hccl_comm_name(rank)
    torch.manual_seed(rank)
    x, (weights, ids) = torch.randn(16, 64).half(), torch.rand(16, 2 * ranks).topk(3)
    layout = (group, ranks, rank, 2 * ranks)
    rows, _, assist, counts, ends, *_ = torch_npu.npu_moe_distribute_dispatch_v2(x.npu(), ids.int().npu(), *layout)
    factors = torch.tensor([2 * rank + 1, 2 * rank + 2]).repeat_interleave(counts.cpu())
    rows[: len(factors)] *= factors[:, None].half().npu()
    out = torch_npu.npu_moe_distribute_combine_v2(rows, ids.int().npu(), assist, ends, weights.npu(), *layout)
    assert_close(out.cpu().float(), x * (weights * (ids + 1)).sum(1, keepdim=True), rtol=2e-3, atol=1e-4)


def collectives(rank, ranks):
    numbers, own = torch.arange(ranks).float(), torch.full([ranks], float(rank)).npu()
    out = torch.empty_like(own)
    dist.all_to_all_single(out, own)
    assert torch.equal(out.cpu(), numbers)
    dist.reduce_scatter_tensor(out[:1], own, dist.ReduceOp.MAX)
    assert out[0] == ranks - 1
    ring = [dist.P2POp(dist.isend, own, (rank + 1) % ranks), dist.P2POp(dist.irecv, out, (rank - 1) % ranks)]
    for request in dist.batch_isend_irecv(ring):
        request.wait()
    assert out.tolist() == [(rank - 1) % ranks] * ranks
    dist.send(own, rank + 1) if rank % 2 == 0 else dist.recv(out, rank - 1)
    assert rank % 2 == 0 or out[0] == rank - 1
    pairs = [dist.new_group([first, first + 1]) for first in range(0, ranks, 2)]
    dist.all_reduce(own, group=pairs[rank // 2])
    assert own[0] == rank // 2 * 4 + 1
    names = [None] * ranks
    dist.all_gather_object(names, f"第 {rank}")
    assert names == [f"第 {each}" for each in range(ranks)]


def kill(rank, _ranks):
    x = torch.ones(1000).npu()
    for step in range(10):
        dist.all_reduce(x)
        x.cpu()
        if (rank, step) == (1, 5):
            os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    torch.npu.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("hccl")
    for job in sys.argv[1:]:
        globals()[job](dist.get_rank(), dist.get_world_size())
    dist.barrier()
    dist.destroy_process_group()
