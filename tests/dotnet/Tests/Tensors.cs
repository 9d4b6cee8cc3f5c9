/// <summary>tensors.onnx gives y = 2 sqrt(x), for an x of [N, 2] and a factor in external data.</summary>
static class Tensors
{
    private static readonly Model model = new("tensors.onnx", Load);

    public static async Task RunsAtAnyShape()
    {
        Equal((model.Inputs.Single().Name, model.Inputs[0].Type, model.Outputs.Single().Bytes),
            ("x", DataType.Float32, 8));
        using var context = new Context(model);
        context.Bind("x", TensorView.FromMemory(new float[] { 1, 4 }, [1, 2]));
        context.Run();
        float[] first = context.ReadOutput<float>();

        model.Prepare(new Dictionary<string, long[]> { ["x"] = [2, 2] });
        context.Bind("x", TensorView.FromMemory(new float[] { 9, 16, 25, 36 }, [2, 2]));
        Same(context.DescribeOutput(0).Shape, [2, 2]);
        Throws<UsageException>(() => context.ReadOutput<float>(), "no call has run");
        Collect(); // only the binding has that array
        await context.RunAsync();
        Same(context.ReadOutput<float>("y"), [6, 8, 10, 12]);
        Same(first, [2, 4]);
    }

    public static void LoadsFromBytesWithItsData()
    {
        byte[] bytes = File.ReadAllBytes("tensors.onnx");
        Throws<ModelException>(() => Model.FromBytes(bytes, Load), "tensors.data");
        using var loaded = Model.FromBytes(bytes, Load with
        {
            DataFiles = new() { ["tensors.data"] = BitConverter.GetBytes(3f) },
            Shapes = new() { ["x"] = [2, 2] },
        });
        Collect();
        Same(loaded.Outputs[0].Shape, [2, 2]);
        using var context = new Context(loaded);
        context.Bind("x", TensorView.FromMemory(new float[] { 1, 4 }, [1, 2]));
        context.Enqueue();
        Same(context.ReadOutput<float>(), [3, 6]);
    }

    public static async Task TakesEachKindOfMemory()
    {
        using var context = new Context(model);
        foreach (MemoryKind kind in Enum.GetValues<MemoryKind>())
        {
            using var buffer = new NativeBuffer(512, kind, Device);
            buffer.Write<float>([49, 64]);
            context.Bind("x", TensorView.FromPointer(buffer.Address, buffer.Kind, DataType.Float32, [1, 2]));
            context.Bind("y", TensorView.FromBuffer(buffer, DataType.Float32, [1, 2], offset: 256));
            context.Enqueue();
            await context.WaitAsync();
            float[] y = new float[2];
            buffer.Read<float>(y, 256);
            Same(y, [14, 16]);
        }
    }

    public static void TakesStrides()
    {
        using var context = new Context(model);
        float[] y = new float[5];
        context.Bind("x", TensorView.FromMemory(new float[] { 1, 4, 9, 16 }, [2, 2], [1, 2]));
        context.Bind("y", TensorView.FromMemory(y, [2, 2], [3, 1]));
        context.Run();
        Same(y, [2, 6, 0, 4, 8]);
    }

    public static void TakesEachType()
    {
        using var copies = new Model("types.onnx", Load);
        using var context = new Context(copies);
        Action[] checks =
        [
            Bind("float", 1.5f, -2),
            Bind("float16", (Half)1.5, (Half)(-2)),
            Bind("int64", long.MaxValue, -2),
            Bind("int32", int.MinValue, 2),
            Bind<sbyte>("int8", -128, 127),
            Bind<byte>("uint8", 0, 255),
            Bind("bool", true, false),
        ];
        context.Run();
        Array.ForEach(checks, check => check());

        Action Bind<T>(string name, params T[] values) where T : unmanaged
        {
            context.Bind($"x_{name}", TensorView.FromMemory(values, [2]));
            return () => Same(context.ReadOutput<T>($"y_{name}"), values);
        }
    }

    public static async Task RefusesWhatIsWrongAndGoesOn()
    {
        using var context = new Context(model);
        float[] x = [-1, 1];
        Throws<UsageException>(context.Run, "not bound");
        context.Bind("x", TensorView.FromMemory(x, [1, 2]));
        Throws<UsageException>(() => context.Bind("z", TensorView.FromMemory(x, [1, 2])), "no tensor 'z'");
        Throws<UsageException>(() => context.Bind("x", TensorView.FromMemory(new int[2], [1, 2])), "convert");
        Throws<UsageException>(() => TensorView.FromMemory(new double[2], [1, 2]), "Double");
        Throws<UsageException>(() => TensorView.FromMemory(x, [2, 2]), "0 to 16 of memory that has 8");
        Throws<UsageException>(() => TensorView.FromMemory(x, [1, 2], [2, -1]), "-4 to 4");
        Throws<UsageException>(() => TensorView.FromMemory(x, [1, 2], [1]), "1 strides");
        Throws<NumericException>(context.Run, "NaN");
        await ThrowsAsync<NumericException>(() => context.RunAsync(), "NaN");
        await ThrowsAsync<OperationCanceledException>(() => context.RunAsync(new CancellationToken(true)));

        x[0] = 4;
        context.Run();
        Same(context.ReadOutput<float>(), [4, 2]);
        Throws<UsageException>(() => context.ReadOutput<int>(), "Float32");
        Throws<UsageException>(() => context.ReadOutput<float>("z"), "outputs: y");
        context.Bind("y", TensorView.FromMemory(new float[2], [1, 2]));
        Throws<UsageException>(() => context.ReadOutput<float>(), "is bound");
    }
}
