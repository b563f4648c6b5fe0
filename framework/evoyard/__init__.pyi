from .api.exports import export
from .api.minimizing import minimize
from .api.problems import problem
from .api.replays import replay, rollout
from .api.reports import report
from .api.runs import evaluate, load, resume, run
from .api.searches import optimizer
from .api.studies import reproduce, study
from .arrays import Array
from .bounds import Bounds
from .config.schema import Config, Phase
from .constraints import as_constraints
from .contracts.component import DataFile, Fixed, Size, option
from .contracts.controller import Controller, Head, Output
from .contracts.drawing import Agent, Block, Circle, Drawing, Label, Line, Shape
from .contracts.objective import Objective
from .contracts.optimizer import MOST_GENES, Learner, Range, Search, State, population_option
from .contracts.paper import Choice, Claim, Figure, Paper, Reading
from .contracts.reporter import Reporter, RunInfo
from .contracts.sets import MultiObjective, QualityDiversity, SetSearch
from .contracts.storage import Arrays, Kept, Memory, Scratch, Weights
from .contracts.task import MOST_AGENTS, EpisodicTask, ParallelTask, PythonTask, Task
from .coordinates import Coordinates
from .engine.stepper import Stepper
from .engine.trajectories import Trajectory
from .errors import EvoyardError, InputError, Notice, PluginError, suggest
from .files import read_text
from .history import Record
from .hookspecs import hookimpl
from .kit.cells import CellSet
from .kit.linear import add_scaled, dense, dot
from .kit.numbers import clip, sigmoid, where
from .kit.randomness import Random
from .local_code import CodeReference
from .policy import Policy
from .policy.pupil import Pupil, Transition
from .records.evaluation import Generation
from .records.result import Result
from .records.solutions import Solution, Solutions
from .spaces import Box, Discrete, Inputs, Product, Space
from .studies.results import Run, Study, Variant
from .units import Units
from .workers.isolation import isolated
from .wrappers import layers

__version__: str
__all__ = [
    "MOST_AGENTS",
    "MOST_GENES",
    "Agent",
    "Array",
    "Arrays",
    "Block",
    "Bounds",
    "Box",
    "CellSet",
    "Choice",
    "Circle",
    "Claim",
    "CodeReference",
    "Config",
    "Controller",
    "Coordinates",
    "DataFile",
    "Discrete",
    "Drawing",
    "EpisodicTask",
    "EvoyardError",
    "Figure",
    "Fixed",
    "Generation",
    "Head",
    "InputError",
    "Inputs",
    "Kept",
    "Label",
    "Learner",
    "Line",
    "Memory",
    "MultiObjective",
    "Notice",
    "Objective",
    "Output",
    "Paper",
    "ParallelTask",
    "Phase",
    "PluginError",
    "Policy",
    "Product",
    "Pupil",
    "PythonTask",
    "QualityDiversity",
    "Random",
    "Range",
    "Reading",
    "Record",
    "Reporter",
    "Result",
    "Run",
    "RunInfo",
    "Scratch",
    "Search",
    "SetSearch",
    "Shape",
    "Size",
    "Solution",
    "Solutions",
    "Space",
    "State",
    "Stepper",
    "Study",
    "Task",
    "Trajectory",
    "Transition",
    "Units",
    "Variant",
    "Weights",
    "add_scaled",
    "as_constraints",
    "clip",
    "dense",
    "dot",
    "evaluate",
    "export",
    "hookimpl",
    "isolated",
    "layers",
    "load",
    "minimize",
    "optimizer",
    "option",
    "population_option",
    "problem",
    "read_text",
    "replay",
    "report",
    "reproduce",
    "resume",
    "rollout",
    "run",
    "sigmoid",
    "study",
    "suggest",
    "where",
]
