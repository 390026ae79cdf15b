starting recipe: {}
mean prototypes: {build_prototypes: {pooling: mean}}
query rate 1e-3: {replay: {query_learning_rate: 1e-3}}
query rate 1e-2: {replay: {query_learning_rate: 1e-2}}
value rate 1e-5: {replay: {value_learning_rate: 1e-5}}
value rate 1e-3: {replay: {value_learning_rate: 1e-3}}
temperature 0.05: {replay: {temperature: 0.05}}
temperature 0.2: {replay: {temperature: 0.2}}
feature weight 4: {distill: {feature_weight: 4}}
feature weight 12: {distill: {feature_weight: 12}}
pair weight 0.2: {distill: {pair_weight: 0.2}}
replay 1 distill 5: {replay: {epochs: 1}, distill: {epochs: 5}}
replay 2 distill 1: {replay: {epochs: 2}, distill: {epochs: 1}}
memory rate 1e-4: {replay: {learning_rate: 1e-4}}
memory rate 2e-5: {replay: {learning_rate: 2e-5}}
train rate 5e-5: {train: {learning_rate: 5e-5}}
train rate 2e-4: {train: {learning_rate: 2e-4}}
train projection 3e-5: {train: {projection_learning_rate: 3e-5}}
replay projection 5e-5: {replay: {projection_learning_rate: 5e-5}}
replay projection 1e-3: {replay: {projection_learning_rate: 1e-3}}
classifier 1e-2: {train: {classifier_learning_rate: 1e-2}}
dropout 0: {train: {dropout: 0}}
dropout 0.5: {train: {dropout: 0.5}}
no infusion: {train: {label_infusion: false}}
train 1 epoch: {train: {epochs: 1}}
replay batch 16: {replay: {batch_size: 16}}
infusion 0.3: {train: {infusion_probability: 0.3}}
threshold 0.8: {distill: {threshold: 0.8}}
