"""Has the real Paddle write small models. It is read by its path, because Paddle needs the source of a layer."""


def write_models(paddle, folder):
    nn, Spec = paddle.nn, paddle.static.InputSpec

    class Pair(nn.Layer):
        def __init__(self):
            super().__init__()
            self.first, self.norm, self.last = nn.Linear(3, 4), nn.BatchNorm1D(4), nn.Linear(4, 2)
            self.drop, self.table = nn.Dropout(0.5), nn.Embedding(5, 2)
            self.norm._mean.set_value(paddle.rand([4]))
            self.last.bias.stop_gradient = True

        def forward(self, x, ids):
            return {"scores": self.last(self.drop(self.norm(self.first(x)))), "more": [self.table(ids), (x.tanh(),)]}

    class Methods(nn.Layer):
        def __init__(self):
            super().__init__()
            self.shared, self.head = nn.Linear(3, 4), nn.Linear(4, 2)

        @paddle.jit.to_static(input_spec=[Spec([None, 3], name="x")], full_graph=True)
        def forward(self, x):
            return self.shared(x)

        @paddle.jit.to_static(input_spec=[Spec([None, 3], name="z")], full_graph=True)
        def classify(self, z):
            return self.head(self.shared(z)).tanh()

    class Bare(nn.Layer):
        def forward(self, x):
            x[:, :1] = x[:, :1] * 2
            return x * x

    def image_model():
        return nn.Sequential(nn.Conv2D(3, 8, 3, padding=1), nn.BatchNorm2D(8), nn.ReLU(), nn.Conv2D(8, 2, 3, stride=2))

    def save(layer, name, *specs):
        paddle.jit.save(layer, f"{folder}/{name}/model", list(specs) or None)

    with paddle.utils.unique_name.guard():
        save(Pair(), "pair", Spec([None, 3], name="x"), Spec([None], "int64", name="ids"))
        save(Methods(), "methods")
        save(Bare(), "bare", Spec([None, 3], name="x"))
        save(image_model(), "image", Spec([None, 3, None, None], name="image"))
        save(nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)), "mlp", Spec([None, 3], name="x"))

    static = paddle.static
    with paddle.pir_utils.OldIrGuard(), paddle.utils.unique_name.guard(), static.scope_guard(static.Scope()):
        paddle.enable_static()
        try:
            with static.program_guard(static.Program(), static.Program()):
                x = static.data("x", [None, 3])
                y = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2))(x)
                (executor := static.Executor()).run(static.default_startup_program())
                static.save_inference_model(f"{folder}/old/model", [x], [y], executor, legacy_format=True)
        finally:
            paddle.disable_static()
